"""A Django project with one app. SHOP_DB is its database, as fpstore is given it."""

import os
import sys
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management import execute_from_command_line

url = urlsplit(os.environ["SHOP_DB"])
if url.scheme:
    database = {"NAME": url.path[1:], "USER": url.username, "HOST": url.hostname, "PORT": url.port}
    database["ENGINE"] = "django.db.backends.postgresql"
else:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": url.path}
    database["OPTIONS"] = {"timeout": 30, "transaction_mode": "IMMEDIATE"}
settings.configure(
    DATABASES={"default": database},
    INSTALLED_APPS=["shop"],
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    USE_TZ=True,
)
execute_from_command_line(sys.argv)
