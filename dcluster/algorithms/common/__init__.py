"""What all estimators share: a base class, checks of their input, and rules for new rows."""
