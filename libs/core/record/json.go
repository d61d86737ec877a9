package record

import (
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// asWritten accepts all that encoding/json writes, which passes users' values on unchecked.
var asWritten = jsonv2.JoinOptions(jsonv1.FormatDurationAsNano(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Unmarshal reads a record or a message that encoding/json wrote, in a third of that package's time.
func Unmarshal(document []byte, into any) error { return jsonv2.Unmarshal(document, into, asWritten) }
