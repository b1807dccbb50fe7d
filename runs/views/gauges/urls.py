from django.urls import path

from runs.views.gauges import actions, auditing, declaring, showing

urlpatterns = [
    path("gauges/", showing.gauges, name="gauges"),
    path("new/gauge/", declaring.gauge_new, name="gauge_new"),
    path("gauges/<name>/", showing.gauge, name="gauge"),
    path("gauges/<name>/edit/", declaring.gauge_edit, name="gauge_edit"),
    path("gauges/<name>/score/", actions.gauge_score, name="gauge_score"),
    path("gauges/<name>/settle/", actions.gauge_settle, name="gauge_settle"),
    path("gauges/<name>/provider/", actions.gauge_provider, name="gauge_provider"),
    path("gauges/<name>/archive/", actions.gauge_archive, name="gauge_archive"),
    path("offered-paths/", declaring.offered_paths, name="offered_paths"),
    path("audit/", auditing.audit, name="audit"),
    path("audit/report/", auditing.audit_report, name="audit_report"),
]
