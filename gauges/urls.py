from django.urls import path

from gauges.views import defects, metrics

urlpatterns = [
    path("metrics/", metrics.metrics, name="metrics"),
    path("new/metric/", metrics.metric_new, name="metric_new"),
    path("metrics/<name>/", metrics.metric, name="metric"),
    path("metrics/<name>/try/", metrics.metric_try, name="metric_try"),
    path("defects/", defects.defect_new, name="defect_new"),
    path("defects/<int:id>/remove/", defects.defect_remove, name="defect_remove"),
]
