"""Short texts on three topics."""

import numpy as np

_TOPICS = (
    ("my card was declined", "the card payment failed", "card declined at payment"),
    ("where is my parcel", "the parcel delivery is late", "late delivery of a parcel"),
    ("reset my password", "forgot the login password", "login needs a password reset"),
)
_ENDINGS = ("", " today", " again", ", please help", " since Monday")

TEXTS = [phrase + ending for topic in _TOPICS for phrase in topic for ending in _ENDINGS]
TOPICS = np.repeat(range(3), 15)
