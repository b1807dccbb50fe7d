from django.urls import path

from runs.views.evaluations import actions, detail, listing, starting

urlpatterns = [
    path("evaluations/", listing.evaluations, name="evaluations"),
    path("evaluations/import/", listing.import_evaluation, name="evaluation_import"),
    path("new/evaluation/", starting.new_evaluation, name="evaluation_new"),
    path("evaluations/<int:id>/", detail.evaluation_page, name="evaluation"),
    path("evaluations/<int:id>/rescore/", starting.rescore_evaluation, name="evaluation_rescore"),
    path("evaluations/<int:id>/cancel/", actions.cancel, name="evaluation_cancel"),
    path("evaluations/<int:id>/resume/", actions.resume, name="evaluation_resume"),
    path("evaluations/<int:id>/retry/", actions.retry, name="evaluation_retry"),
    path("evaluations/<int:id>/baseline/", actions.make_baseline, name="evaluation_baseline"),
    path("evaluations/<int:id>/archive/", actions.archive, name="evaluation_archive"),
    path("evaluations/<int:id>/delete/", actions.delete, name="evaluation_delete"),
    path("evaluations/<int:id>/export/", actions.export, name="evaluation_export"),
]
