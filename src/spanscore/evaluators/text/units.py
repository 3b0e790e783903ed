"""Scales, units and currencies, by the names under which they are written."""

from decimal import Decimal
from functools import cache
from typing import NamedTuple


class Unit(NamedTuple):
    """`(value + offset) * size` is the amount in the dimension's base unit."""

    dimension: str
    size: Decimal
    offset: Decimal = Decimal(0)


def by_name(table: dict[int, str]) -> dict[str, int]:
    return {name: value for value, names in table.items() for name in names.split()}


# Powers of ten.
SCALES = by_name(
    {
        2: "hundred 百",
        3: "thousand mil mille mila tausend тысяч тысячи тысяча тыс ألف آلاف हज़ार हजार 千 천 พัน",
        4: "万 萬 만 หมื่น",
        5: "lakh lakhs lac लाख แสน",
        6: "million millions mn mln mio millionen millón millones milhão milhões milione milioni "
        "miljoen миллион миллиона миллионов млн مليون ملايين मिलियन 百万 百萬 백만 ล้าน",
        7: "crore crores करोड़ 千万 千萬 천만",
        8: "億 亿 억",
        9: "billion billions bn bln milliard milliards milliarde milliarden mrd bilhão bilhões "
        "miliardo miliardi miljard миллиард миллиарда миллиардов млрд مليار अरब พันล้าน",
        12: "trillion trillions tn billón billones billionen триллион триллиона триллионов трлн "
        "兆 万亿 萬億 조",
    }
) | {"mil millones": 9}

# Symbol: (dimension, size, other names). An underscore in a name is a space.
_UNITS = {
    "%": ("ratio", "0.01", "％ ٪ percent per_cent pct prozent por_ciento pour_cent por_cento "
          "процент процента процентов प्रतिशत パーセント"),
    "bp": ("ratio", "0.0001", "bps basis_point*"),
    "mm": ("length", "0.001", "millimeter* millimetre* мм 毫米"),
    "cm": ("length", "0.01", "centimeter* centimetre* см 厘米 センチ"),
    "m": ("length", "1", "meter* metre* mètre* metro* м метр метра метров "
          "米 メートル متر मीटर เมตร"),
    "km": ("length", "1000", "kms kilometer* kilometre* kilomètre* kilómetro* км километра "
           "километров 公里 千米 キロメートル كم किलोमीटर กิโลเมตร"),
    "inch": ("length", "0.0254", "inches"),
    "ft": ("length", "0.3048", "foot feet"),
    "yd": ("length", "0.9144", "yard*"),
    "mi": ("length", "1609.344", "mile* meilen milla* миль мили 英里 マイル"),
    "m²": ("area", "1", "m2 sq_m square_meter* square_metre*"),
    "km²": ("area", "1e6", "km2 sq_km square_kilometer* square_kilometre*"),
    "ft²": ("area", "0.09290304", "sq_ft square_feet square_foot"),
    "mi²": ("area", "2589988.11", "sq_mi square_mile*"),
    "acre": ("area", "4046.8564", "acres"),
    "hectare": ("area", "1e4", "hectares"),
    "ml": ("volume", "0.001", "milliliter* millilitre* мл 毫升"),
    "l": ("volume", "1", "liter* litre* litro* л литра литров"),
    "fl oz": ("volume", "0.0295735", "fl._oz fluid_ounce*"),
    "gal": ("volume", "3.785411784", "gallon*"),
    "mcg": ("mass", "1e-6", "µg μg microgram*"),
    "mg": ("mass", "0.001", "milligram* мг 毫克"),
    "g": ("mass", "1", "gram* gramme* gramm 克 グラム"),
    "kg": ("mass", "1000", "kgs kilo* kilogram* kilogramm кг 公斤 千克 キログラム กิโลกรัม"),
    "tonne": ("mass", "1e6", "tonnes ton* metric_ton*"),
    "oz": ("mass", "28.349523", "ounce*"),
    "lb": ("mass", "453.59237", "lbs"),
    "ms": ("time", "0.001", "millisecond*"),
    "sec": ("time", "1", "secs second* sekunden seconde* segundo* секунд секунды 秒"),
    "min": ("time", "60", "mins minute* minuten minuto* minuti минут минуты 分钟 分間 분 دقيقة "
            "دقائق मिनट นาที"),
    "h": ("time", "3600", "hr* hour* stunde stunden heure* hora* час часа часов 小时 个小时 時間 "
          "시간 ساعة ساعات घंटे ชั่วโมง"),
    "day": ("time", "86400", "days business_day* working_day* calendar_day* tag tage tagen jour* "
            "día* dia* giorno giorni день дня дней "
            "天 日 日間 个工作日 営業日 일 يوم يوما أيام दिन दिनों วัน"),
    "week": ("time", "604800", "weeks woche wochen semaine* semana* settimane неделя недели "
             "недель 周 週間 주 أسبوع أسابيع सप्ताह สัปดาห์"),
    "month": ("time", "2629800", "months monat monate monaten mois mes meses mesi месяц месяца "
              "месяцев 个月 個月 ヶ月 か月 개월 شهر أشهر महीने เดือน"),
    "year": ("time", "31557600", "years yr* jahr jahre jahren ans año* anos anni лет 年間 سنوات "
             "साल ปี"),
    "km/h": ("speed", "1", "kph kmh kilometers_per_hour kilometres_per_hour"),
    "mph": ("speed", "1.609344", "miles_per_hour miles_an_hour"),
    "m/s": ("speed", "3.6", "meters_per_second metres_per_second"),
    "km/s": ("speed", "3600", "kilometers_per_second kilometres_per_second"),
    "kb": ("data", "1e3", "kilobyte*"),
    "mb": ("data", "1e6", "megabyte*"),
    "gb": ("data", "1e9", "gigabyte*"),
    "tb": ("data", "1e12", "terabyte*"),
    "watt": ("power", "1", "watts"),
    "kw": ("power", "1e3", "kilowatt*"),
    "mw": ("power", "1e6", "megawatt*"),
    "°C": ("temperature", "1", "℃ °_c ºc celsius degrees_celsius degrees_centigrade degrees_c"),
    "°F": ("temperature", "0.5555555556", "℉ °_f ºf fahrenheit degrees_fahrenheit degrees_f"),
    "kelvin": ("temperature", "1", "kelvins"),
    # Some dollar, and some yen or yuan: these agree with the currencies that they may stand for.
    "$": ("$", "1", "dollar* dólar dólares доллар доллара долларов دولار डॉलर ドル 달러 ดอลลาร์"),
    "¢": ("$", "0.01", "cent*"),
    "¥": ("¥", "1", "￥"),
    "USD": ("USD", "1", "us$ us_dollar* u.s._dollar* 美元"),
    "CAD": ("CAD", "1", "c$ ca$ canadian_dollar*"),
    "AUD": ("AUD", "1", "a$ au$ australian_dollar*"),
    "EUR": ("EUR", "1", "€ euro* евро يورو 欧元 ユーロ"),
    "GBP": ("GBP", "1", "£ pounds_sterling 英镑"),
    "JPY": ("JPY", "1", "yen 円 日元"),
    "CNY": ("CNY", "1", "rmb yuan 元"),
    "INR": ("INR", "1", "₹ rs rs. rupee* रुपये रुपए"),
    "KRW": ("KRW", "1", "₩ 원"),
    "RUB": ("RUB", "1", "₽ ruble* rouble* руб рубль рубля рублей"),
    "THB": ("THB", "1", "฿ baht บาท"),
    "BRL": ("BRL", "1", "r$ reais"),
    "CHF": ("CHF", "1", "swiss_franc*"),
    "MXN": ("MXN", "1", "mx$"),
    "pound": ("pound", "1", "pounds"),
}  # fmt: skip
_OFFSETS = {"°F": Decimal(-32), "kelvin": Decimal("-273.15")}
_MAY_BE = {
    "$": ("USD", "CAD", "AUD", "MXN"),
    "¥": ("JPY", "CNY"),
    "pound": ("GBP", "lb"),
}

UNITS = {
    symbol: Unit(dimension, Decimal(size), _OFFSETS.get(symbol, Decimal(0)))
    for symbol, (dimension, size, _) in _UNITS.items()
}
# Lower-case name: symbol. A star in the table is an optional plural s.
UNIT_NAMES = {
    name.replace("_", " ").replace("*", plural).lower(): symbol
    for symbol, (_, _, names) in _UNITS.items()
    for name in (symbol, *names.split())
    for plural in ("", "s")
}
# The names that may stand before a number.
CURRENCY_SIGNS = [
    name
    for name, symbol in UNIT_NAMES.items()
    if name[-1] in "$€£¥￥₹₩₽฿"
    or name in ("rs", "rs.")
    or symbol == name.upper() != name[:2].upper()
]


@cache
def common_units(first: str, second: str) -> tuple[Unit, Unit] | None:
    """The two symbols read as units of one dimension, if they can be."""
    for one in _readings(first):
        for other in _readings(second):
            if one.dimension == other.dimension:
                return one, other
    return None


def _readings(symbol: str) -> list[Unit]:
    unit = UNITS[symbol]
    others = (UNITS[other] for other in _MAY_BE.get(unit.dimension, ()))
    return [unit, *(other._replace(size=other.size * unit.size) for other in others)]
