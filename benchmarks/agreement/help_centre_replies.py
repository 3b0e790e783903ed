"""Support agents' replies to documents, written and labelled by a model.

Grounded replies in the public sets mostly copy their source. These paraphrase it, as agents do.
"""

from typing import NamedTuple


class Exchange(NamedTuple):
    question: str
    documents: list[str]
    grounded: list[str]
    ungrounded: list[str]


EXCHANGES = [
    Exchange(
        "How long do I have to return an item?",
        ["Items can be returned within 30 days of delivery.", "Gift cards never expire."],
        [
            "You have 30 days from delivery to send it back.",
            "Great question! You can return your purchase up to 30 days after it arrives.",
            "Our return window is 30 days, starting on the day your order is delivered.",
            "30 days.",
            "Returns are accepted for 30 days after delivery. Let me know if I can help further!",
        ],
        [
            "Items cannot be returned after delivery.",
            "You can return items within 30 days. "
            "Return shipping is free and we collect from home.",
            "Gift cards expire eventually.",
            "You can return items at any time, and we also pay for the postage.",
            "Items can be returned within 30 days, and you get a bonus voucher for your trouble.",
        ],
    ),
    Exchange(
        "Do you ship abroad?",
        ["We ship to Canada and Mexico. Customs duties are paid by the buyer."],
        [
            "Yes, we deliver to Canada and Mexico, though you'll have to cover any customs duties.",
            "We do ship internationally, to Canada and Mexico.",
            "Orders can go to Canada or Mexico. Keep in mind that customs fees are on you.",
        ],
        [
            "We ship worldwide, and we cover all customs duties.",
            "Customs duties are paid by the seller.",
            "We ship to Canada and Mexico, with free insurance and overnight delivery.",
        ],
    ),
    Exchange(
        "What does the warranty cover?",
        [
            "All electronics come with a two-year warranty against manufacturing defects. "
            "Water damage is not covered.",
            "Standard shipping takes 3 to 5 business days.",
        ],
        [
            "Your device is protected against manufacturing faults for two years.",
            "The warranty lasts 2 years and covers defects in manufacturing, but not water damage.",
            "Unfortunately, damage from water falls outside the warranty.",
        ],
        [
            "The warranty covers water damage.",
            "Electronics have a lifetime warranty.",
            "The warranty covers theft, loss and accidental drops.",
            "The warranty lasts 5 days.",
        ],
    ),
    Exchange(
        "How do I reset my password?",
        [
            "To reset your password, choose 'Forgot password' on the sign-in page. "
            "We email you a link that is valid for one hour."
        ],
        [
            "Just click 'Forgot password' on the login screen and you'll receive a link by email.",
            "Go to the sign-in page and select Forgot password. "
            "The link we send works for an hour.",
            "No problem! Use the 'Forgot password' option, then check your inbox for a reset link.",
        ],
        [
            "Call our hotline and answer your security questions to get a temporary code.",
            "Choose 'Forgot password' and we will text a code to your phone.",
            "The reset link never expires.",
        ],
    ),
    Exchange(
        "Can I cancel my plan?",
        [
            "You can cancel your subscription at any time under Settings > Billing. "
            "Access continues until the end of the billing period. There is no cancellation fee."
        ],
        [
            "Yes, you can cancel whenever you like from the Billing section in Settings.",
            "Cancelling is free, and you keep access until your current billing period ends.",
            "Sure. Head to Settings, open Billing and cancel there. You won't be charged a fee.",
        ],
        [
            "You can cancel at any time, but there is a cancellation fee.",
            "Access ends immediately when you cancel.",
            "You must send a signed letter to our head office to cancel.",
        ],
    ),
    Exchange(
        "How much vacation do I get?",
        [
            "Full-time employees accrue 20 days of paid leave per year. Up to 5 unused days carry "
            "over to the next year. Requests need a manager's approval."
        ],
        [
            "If you work full time, you earn 20 paid days off each year.",
            "You get 20 vacation days annually, and can roll over as many as 5 of them. "
            "Your manager has to sign off on requests.",
        ],
        [
            "You get 20 days of unpaid leave per year.",
            "Employees get unlimited leave and a sabbatical.",
            "You get 20 days a year. Unused days are paid out in cash when the year ends.",
        ],
    ),
    Exchange(
        "When will I get my refund?",
        [
            "Refunds are issued to the original payment method within 5 business days of our "
            "receiving the item.",
            "Final-sale items are non-refundable.",
        ],
        [
            "Once we receive the item, the money goes back to your original payment method "
            "within 5 business days.",
            "Expect your refund within five working days after the item reaches us.",
            "I'm sorry, but final-sale items can't be refunded.",
        ],
        [
            "Refunds are issued as store credit only.",
            "Final-sale items are refundable.",
            "Your refund is instant and arrives as a cheque in the mail.",
        ],
    ),
    Exchange(
        "Can I bring my cat?",
        ["Small cats and dogs may travel in the cabin for $95 each way, in a carrier."],
        [
            "Yes, your cat can fly with you in the cabin as long as it stays in a carrier. "
            "The fee is $95 per direction.",
            "Cats are welcome in the cabin for $95 each way.",
        ],
        [
            "Cats travel free of charge.",
            "Pets are not allowed in the cabin.",
            "Your cat needs a rabies certificate and must be sedated before boarding.",
        ],
    ),
]


def help_centre_replies():
    return [
        {
            "source": "help-centre",
            "question": exchange.question,
            "context": "\n".join(exchange.documents),
            "answer": answer,
            "grounded": answer in exchange.grounded,
        }
        for exchange in EXCHANGES
        for answer in exchange.grounded + exchange.ungrounded
    ]
