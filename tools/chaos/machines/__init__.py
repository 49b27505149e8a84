"""A lab whose machines die, freeze and return under load, audited by the commands themselves."""
