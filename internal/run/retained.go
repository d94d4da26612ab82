package run

// RetainedTopics lists the topics of the retained snapshot, if that was measured.
func (r *Run) RetainedTopics() (names []string) {
	if r.retained == nil {
		return nil
	}
	for t := range r.retained.View(nil).Topics() {
		names = append(names, t.Name)
	}
	return names
}
