from django.urls import include, path, register_converter
from django.urls.converters import IntConverter

from annotate.views.admin import (
    accounts,
    assign,
    recruit,
    results,
    setup,
    stopping,
    studies,
    uploads,
)
from annotate.views.annotator import crowd, rate


class IdConverter(IntConverter):
    regex = "[0-9]{1,18}"  # a longer number does not fit a database column


register_converter(IdConverter, "id")

annotator_pages = [
    path("", rate.home, name="home"),
    path("instructions/", rate.instructions, name="instructions"),
    path("practice/<id:number>/", rate.practice, name="practice"),
    path("list/", rate.overview, name="overview"),
    path("more/", crowd.another_batch, name="another-batch"),
    path("<id:assignment_id>/", rate.page, name="page"),
]
study_pages = [
    path("", studies.dashboard, name="dashboard"),
    path("annotators/<id:annotator_id>/", studies.change_annotator, name="change-annotator"),
    path("assign/", assign.plan, name="assign"),
    path("hand-over/", assign.hand_over, name="hand-over"),
    path("stopping/", stopping.change, name="stopping"),
    path("crowd/", recruit.terms, name="recruit"),
    path("crowd/approvals.csv", recruit.approvals, name="approvals"),
    path("crowd/erase/", recruit.erase, name="erase"),
    path("crowd/checks/", recruit.checks, name="checks"),
    path("snippets/", results.snippets, name="snippets"),
    path("report/", results.report, name="report"),
    path("agreement/", results.agreement, name="agreement"),
    path("download/<str:name>", results.download, name="download"),
    path("setup/", setup.edit, name="setup"),
    path("preview/", setup.preview, name="preview"),
    path("status/", setup.change_status, name="status"),
    path("delete/", setup.delete, name="delete"),
    path("ratings/", uploads.ratings, name="upload-ratings"),
]
urlpatterns = [
    path("", accounts.welcome, name="welcome"),
    path("join/<slug:token>/", rate.join, name="join"),
    path("crowd/<slug:token>/", crowd.enter, name="crowd"),
    path("rate/<id:annotator_id>/", include(annotator_pages)),
    path("admin/", studies.index, name="studies"),
    path("admin/sign-in/", accounts.SignIn.as_view(), name="sign-in"),
    path("admin/sign-out/", accounts.SignOut.as_view(), name="sign-out"),
    path("admin/account/", accounts.account, name="account"),
    path("admin/upload/", uploads.snippets, name="upload"),
    path("admin/<id:study_id>/", include(study_pages)),
]

handler400 = "annotate.hosting.errors.bad_request"
handler404 = "annotate.hosting.errors.not_found"
handler500 = "annotate.hosting.errors.server_error"
