"""The optical link: environment, scenario, link budget, fading and front end."""
