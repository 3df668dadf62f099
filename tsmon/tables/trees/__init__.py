"""Decision trees and model trees."""
