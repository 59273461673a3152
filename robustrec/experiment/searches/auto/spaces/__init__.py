"""What the search may vary, for each kind of feedback."""

from robustrec.data.feedback import FeedbackName
from robustrec.experiment.searches.auto.spaces.base import Space
from robustrec.experiment.searches.auto.spaces.events import EventSpace
from robustrec.experiment.searches.auto.spaces.ratings import RatingSpace

SPACES: dict[FeedbackName, type[Space]] = {"ratings": RatingSpace, "events": EventSpace}
