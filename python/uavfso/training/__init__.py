"""Training learned modems from recipes. Importing this package loads torch."""

from ..modems.learned.modem import modem_for
from .recipe import LinkMix, PolicyRecipe, Recipe, load_recipe, recipe_names
from .run import train

__all__ = ["LinkMix", "PolicyRecipe", "Recipe", "load_recipe", "modem_for", "recipe_names", "train"]
