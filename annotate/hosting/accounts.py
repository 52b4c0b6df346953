"""Admin accounts. Passwords are generated, shown once and stored hashed."""

import secrets
import sys
from pathlib import Path

from axes.utils import reset
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from annotate.hosting import links
from userfiles import InputError


def set_up_admin(name: str) -> str:
    """Create the account if it is new, and return its new password."""
    user = User.objects.filter(username=name).first() or User(username=name)
    password = "-".join(secrets.token_hex(3) for _ in range(4))
    user.is_staff = user.is_active = True
    user.set_password(password)
    try:
        user.full_clean()
    except ValidationError as error:
        raise InputError(error.messages[0]) from error
    user.save()
    reset(username=name)
    return password


def sign_in_details(name: str | None = None) -> str:
    """With a new password for `name`, or for a first admin if there is none yet."""
    page = f"Admin pages: {links.site()}/admin/"
    if name is None and User.objects.filter(is_staff=True).exists():
        return f"{page}\n  (for a new password, run: {Path(sys.argv[0]).name} admin NAME)"
    name = name or "admin"
    return f"{page}\n  username: {name}\n  password: {set_up_admin(name)}\n  (shown only now)"
