package record

// A SeenFile is an entry in the ledger of a workflow that starts on files.
type SeenFile struct {
	Path    []byte `json:"path" doc:"Within its place. It need not be UTF-8."`
	Version string `json:"version"`
}

// A CheckOutcome is how one check of a file trigger went.
type CheckOutcome struct {
	Found   int    `json:"found" doc:"How many files match."`
	Waiting int    `json:"waiting" doc:"How many of them are not yet stable."`
	Error   string `json:"error,omitempty" doc:"Why a folder could not be listed."`
}
