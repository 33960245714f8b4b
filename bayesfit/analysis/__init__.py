"""Post-processing: functions of a `Result` that return numbers and draw nothing."""
