from django.urls import path

from runs.views.compare import page

urlpatterns = [
    path("compare/", page.compare, name="compare"),
    path("compare/rescore/", page.rescore_both, name="compare_rescore"),
    path("compare/export/", page.export, name="compare_export"),
]
