package tasks

// ConnectionIsDefaultField is the name of DefaultConnection's field.
const ConnectionIsDefaultField = "connection_is_default"

// DefaultConnection is part of the specs of mails and requests, which take a connection from
// the workflow's `defaults` only if it is of their type.
type DefaultConnection struct {
	ConnectionIsDefault bool `json:"connection_is_default" since:"2" derived:"true"`
}
