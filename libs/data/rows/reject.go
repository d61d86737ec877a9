package rows

// A Rejecter takes a row that cannot be read or stored, so that the rows after it can go on.
// text is the row as its source has it. If the Rejecter returns an error, the rows end with that.
type Rejecter func(fault *Error, text string) error
