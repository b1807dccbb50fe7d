from django.urls import path

from runs.views.shell import workers

urlpatterns = [path("workers/", workers, name="workers")]
