"""How a few major languages name the commonest identifiers, put into English word by word."""

import re

# Spanish, Portuguese, French, Italian, German, Dutch, Russian, Chinese, Japanese and Korean.
_THINGS = {
    "order": "pedido orden commande ordine bestellung bestell auftrag bestelling bestel заказ "
    "заказа 订单 訂單 注文 주문",
    "tracking": "seguimiento rastreo guía guia rastreio rastreamento suivi tracciamento sendung "
    "sendungsverfolgung verfolgung volg отслеживания трек 运单 快递 物流 追踪 追跡 伝票 송장",
    "shipment": "envío envio paquete pacote colis envoi expédition spedizione pacco paket "
    "lieferung versand pakket zending посылка посылки 包裹 配送 荷物 배송",
    "invoice": "factura fatura facture fattura rechnung factuur 发票 請求書",
    "booking": "reserva localizador réservation prenotazione buchung reservierung boeking "
    "бронирования брони 预订 予約 예약",
    "customer": "cliente kunden klant клиента 客户 顧客 고객",
}
# These are read only beside one of the above, since some are English words too.
_GRAMMAR = {
    "number": "número numero numéro nummer nº n° código codigo codice номер 单号 编号 号码 号 號 "
    "番号 번호",
    "of": "de del do da du di della dell der von für van para pour per",
    "my": "mi meu minha mon ma mio mia mein meine mijn мой",
    "is": "es é est è ist lautet 是 为 は 는 은",
    "and": "y e et und en и pero mas mais aber 和",
}
THINGS = {word: english for english, words in _THINGS.items() for word in words.split()}
_ENGLISH = THINGS | {word: english for english, words in _GRAMMAR.items() for word in words.split()}
# Genitives hold an "of", and Russian leaves out "is".
_ENGLISH |= {"meiner": "of my", "meines": "of my", "моего": "", "заказа": "of order is"}
_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"
_COMPOUND = re.compile(r"(?<=\w\w\w)s?(?:nummer|nr)\b|-(?=номер|nummer|nr)", re.I)
_WORD = re.compile(
    "|".join(sorted((w for w in _ENGLISH if re.match(f"[{_UNSPACED}]", w)), key=len, reverse=True))
    + rf"|n°|[^\W\d{_UNSPACED}]+",
    re.I,
)


def glossed(text: str) -> str:
    """`Mi número de pedido es` becomes `my number of order is`. Other text stays as it is."""
    apart = _COMPOUND.sub(lambda found: " " if found[0] == "-" else " nummer", text)
    if not any(word.lower() in THINGS for word in _WORD.findall(apart)):
        return text
    english = _WORD.sub(lambda word: f" {_ENGLISH.get(word[0].lower(), word[0])} ", apart)
    return english.translate(str.maketrans("：，。？", ":,.?"))
