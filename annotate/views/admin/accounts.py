"""Signing in, and admins' accounts."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotate.hosting.accounts import set_up_admin
from userfiles import InputError


class StaffForm(AuthenticationForm):
    def confirm_login_allowed(self, user: AbstractBaseUser) -> None:
        if not (user.is_active and getattr(user, "is_staff", False)):
            raise self.get_invalid_login_error()


class SignIn(LoginView):
    template_name = "admin/sign_in.html"
    form_class = StaffForm


class SignOut(LogoutView):
    http_method_names = ("get", "post")

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("studies")


@login_not_required
def welcome(request: HttpRequest) -> HttpResponse:
    return redirect("studies") if request.user.is_staff else render(request, "welcome.html")


def account(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    action, name = request.POST.get("action"), request.POST.get("name", "").strip()
    form = PasswordChangeForm(request.user, request.POST if action == "password" else None)
    admins = User.objects.filter(is_staff=True).order_by("username")
    created = None
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("account")
    if action == "remove":
        admins.exclude(pk=request.user.pk).filter(username=name).delete()
        return redirect("account")
    if action == "add":
        try:
            if User.objects.filter(username=name).exists():
                raise InputError(f"there already is an account called {name}")
            created = name, set_up_admin(name)  # not a message: those are stored
        except InputError as error:
            messages.error(request, str(error))
    return render(
        request, "admin/account.html", {"form": form, "admins": admins, "created": created}
    )
