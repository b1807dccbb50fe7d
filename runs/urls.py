from django.urls import include, path

AREAS = ("overview", "evaluations", "compare", "runs", "gauges", "review", "datasets", "programs")

urlpatterns = [path("", include(f"runs.views.{area}.urls")) for area in AREAS]
