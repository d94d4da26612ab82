package model

// Fold is one finding that stands for the like findings of several clients, for people to read.
// Its Client is a pattern of IDs, and its Filter covers theirs.
type Fold struct {
	Finding
	Count int `json:"count"`
}

// Folded is the findings with each Fold in the place of those that it stands for. The caller must not change it.
func (r *Result) Folded() []Finding {
	if len(r.Folds) == 0 {
		return r.Findings
	}
	var list []Finding
	listed := make([]bool, len(r.Folds))
	for i := range r.Findings {
		switch n := r.Findings[i].Fold - 1; {
		case n < 0 || n >= len(r.Folds):
			list = append(list, r.Findings[i])
		case !listed[n]:
			listed[n] = true
			list = append(list, r.Folds[n].Finding)
		}
	}
	return list
}
