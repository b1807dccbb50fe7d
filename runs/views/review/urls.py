from django.urls import path

from runs.views.review import agreeing, labelling

urlpatterns = [
    path("review/", labelling.review, name="review"),
    path("agreement/", agreeing.agreement, name="agreement"),
]
