"""What is done about fakes: removal, quarantine and the exposure cap."""
