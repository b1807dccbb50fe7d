from django.urls import path

from runs.views.runs import acting, detail, listing, parts

urlpatterns = [
    path("runs/", listing.runs, name="runs"),
    path("runs/<int:id>/", detail.run, name="run"),
    path("runs/<int:id>/parts/<slug:part>/", parts.run_part, name="run_part"),
    path("runs/<int:id>/pin/", acting.pin_run, name="run_pin"),
    path("runs/<int:id>/suppose/", acting.suppose_run, name="run_suppose"),
    path("runs/<int:id>/label/", acting.label, name="run_label"),
]
