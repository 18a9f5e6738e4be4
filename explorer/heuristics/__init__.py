"""The port of IREE's choices: dispatch, target and policy in; config and trace out."""
