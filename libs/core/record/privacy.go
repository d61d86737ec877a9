package record

import "slices"

// Privacy says what must not be shown of a task's output, or of a run's params.
type Privacy struct {
	// Concealed lists secrets that the value holds. Later tasks get them, and nobody is shown them.
	Concealed []string `json:"concealed,omitempty"`
	// Sensitive keeps the whole from viewers.
	Sensitive bool `json:"sensitive,omitempty"`
}

// IsZero reports whether all may be shown.
func (p Privacy) IsZero() bool { return len(p.Concealed) == 0 && !p.Sensitive }

// MaxConcealed is how many secrets a run or a task remembers of its values.
const MaxConcealed = 100

// MergeConcealed adds to a list of secrets those of more that it lacks, up to MaxConcealed. It changes neither.
func MergeConcealed(list, more []string) []string {
	for _, secret := range more {
		if len(list) < MaxConcealed && !slices.Contains(list, secret) {
			list = append(slices.Clip(list), secret)
		}
	}
	return list
}

// HiddenError is what stands for the error of a sensitive task, wherever that may not be shown.
func HiddenError(text string) string {
	const hidden = "the error is hidden, since the task is sensitive"
	switch {
	case text == "":
		return ""
	case SaysOutcomeUnknown(text):
		return "outcome unknown; " + hidden
	default:
		return hidden
	}
}
