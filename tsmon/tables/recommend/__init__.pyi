from .base import BaselineRecommender as BaselineRecommender
from .factors import MatrixFactorisation as MatrixFactorisation
from .holdout import evaluate_recommender as evaluate_recommender
from .neighbours import NeighbourRecommender as NeighbourRecommender
