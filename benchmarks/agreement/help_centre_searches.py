"""Everyday searches over a help centre, written and labelled by a model.

The public sets hold only near misses of web queries. These show where the threshold must lie for
short policy text, on which the cross-encoder's logits run much lower.
"""

from itertools import product

# A document, and the queries that it answers. It counts as irrelevant to all the others.
SEARCHES = {
    "Items can be returned within 30 days of delivery.": [
        "How long do I have to return an item?",
        "return policy",
        "Can I send these shoes back?",
        "I bought a jacket three weeks ago and it doesn't fit. Is it too late to return it?",
    ],
    "Gift cards never expire.": ["Is my gift card still valid?", "gift card expiry"],
    "Standard shipping takes 3 to 5 business days. Express shipping arrives the next day.": [
        "How long does delivery take?",
        "shipping time",
        "When will my package get here?",
        "I need it by tomorrow, is there a faster option?",
    ],
    "To reset your password, choose 'Forgot password' on the sign-in page.": [
        "I can't log in to my account",
        "password reset",
        "How do I change a password that I forgot?",
    ],
    "We accept Visa, Mastercard, PayPal and Apple Pay.": [
        "What payment methods do you take?",
        "Can I pay by credit card?",
        "paypal",
    ],
    "All electronics come with a two-year warranty against manufacturing defects.": [
        "My headphones stopped working after six months, am I covered?",
        "warranty length",
        "Is there a guarantee on laptops?",
    ],
    "Our support team is available Monday to Friday, 9am to 5pm Eastern.": [
        "What are your opening hours?",
        "Can I reach support on Saturday?",
        "customer service hours",
    ],
    "You can cancel your subscription at any time under Settings > Billing.": [
        "How do I stop my monthly plan?",
        "cancel subscription",
        "I don't want to be a member any more",
    ],
    "We ship to Canada, Mexico and the European Union. Customs duties are paid by the buyer.": [
        "Do you deliver to Germany?",
        "international shipping",
        "Who pays import taxes?",
    ],
    "Refunds are issued to the original payment method within 5 business days.": [
        "When will I get my money back?",
        "refund timing",
    ],
    "Full-time employees accrue 20 days of paid leave per year.": [
        "How much vacation do I get?",
        "annual leave allowance",
    ],
    "The API allows 100 requests per minute for each key, and then answers with status 429.": [
        "What is the rate limit?",
        "Why am I getting 429 errors?",
    ],
    "Each passenger may check one bag of up to 23 kg free of charge.": [
        "How heavy can my suitcase be?",
        "baggage allowance",
    ],
    "Orders can be tracked with the link in your confirmation email.": [
        "Where is my order?",
        "track package",
    ],
}

# The same for documents of a paragraph's length.
ARTICLES = {
    "Returns and exchanges. We want you to love what you ordered. If you don't, most unworn "
    "products can be sent back within 30 days of delivery for a full refund. Print a prepaid label "
    "from your account page and drop the parcel at any post office. Final-sale products and "
    "underwear are excluded.": [
        "How long do I have to return an item?",
        "return policy",
        "The sweater is too small, can I swap it?",
        "Do I have to pay for return postage?",
    ],
    "Damaged or missing parcels. If your parcel arrives broken, take a photo and contact us within "
    "48 hours, and we will send a replacement at no cost. If the carrier marks it as delivered but "
    "you cannot find it, check with your neighbours first; after three days we open a claim.": [
        "My vase came smashed, what now?",
        "lost package",
        "It says delivered but I never got it",
        "damaged item replacement",
    ],
    "Two-factor authentication adds a second step when you sign in. Turn it on under Settings > "
    "Security and scan the QR code with an authenticator app. Keep the ten recovery codes in a "
    "safe place: they are the only way in if your phone is lost or replaced.": [
        "How do I set up 2FA?",
        "I lost my phone and can't get the login code",
        "enable two-factor authentication",
    ],
    "Invoices are issued on the first day of each month and emailed to the billing contact. Past "
    "invoices can be downloaded as PDF from the Billing page. To add a VAT number or change the "
    "company address, edit the billing profile; changes apply to future invoices only.": [
        "Where can I find my receipts?",
        "add VAT number to invoice",
        "When are customers billed?",
    ],
    "Employees who travel for work may claim economy fares, hotels up to $200 a night and meals up "
    "to $60 a day. Submit receipts through the expenses portal within 30 days. Your manager "
    "approves the claim, and payment is made with the next salary. Alcohol is not reimbursed.": [
        "What is the per diem for food?",
        "travel expense policy",
        "How do I get paid back for a business trip?",
        "hotel spending limit",
    ],
    "Small cats and dogs may travel in the cabin for $95 each way, in a carrier that fits under "
    "the seat. Only four animals are allowed on each flight, so book early by phone. Larger "
    "animals travel as cargo. Trained service dogs fly free with the required forms.": [
        "Can I bring my puppy on the plane?",
        "pet fee",
        "Are guide dogs allowed on board?",
    ],
    "If the router's light blinks orange, it has no connection to the internet. Unplug it for 30 "
    "seconds, check that the cable is seated in the WAN port, and plug it in again. If the light "
    "is still orange after five minutes, hold the reset button to restore factory settings.": [
        "My wifi is down",
        "What does the flashing amber light mean?",
        "factory reset router",
    ],
    "Deployments are rolled back with `deploy rollback <service>`, which restores the previous "
    "release in about a minute. Database migrations are not reverted automatically. The last ten "
    "releases are kept, and `deploy history` lists them with their authors and commit hashes.": [
        "How can a bad release be undone?",
        "rollback deployment",
        "How many old versions are retained?",
    ],
}


def help_centre_searches():
    return [
        {"source": "help-centre", "query": query, "document": other, "relevant": other == document}
        for searches in (SEARCHES, ARTICLES)
        for document, queries in searches.items()
        for query, other in product(queries, searches)
    ]
