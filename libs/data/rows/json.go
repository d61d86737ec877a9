package rows

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

// AppendJSON appends a value that is in the form of its type as JSON, on one line. A number keeps every digit, a time is
// in RFC 3339, and whatever JSON has no form for, such as NaN, is a string.
func AppendJSON(dst, value []byte, t Type) (_ []byte, err error) {
	switch {
	case value == nil:
		return append(dst, "null"...), nil
	case t == Boolean, t.IsNumber() && !IsSpecial(t, value):
		return append(dst, value...), nil
	case t == JSON:
		dst, err = jsontext.AppendFormat(dst, value, jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))
		if err != nil {
			return dst, errors.New(rowdata.Excerpt(value) + " is not JSON")
		}
		return dst, nil
	}
	start := len(dst)
	dst, err = jsontext.AppendQuote(dst, value)
	if err != nil {
		return dst, errors.New(rowdata.Excerpt(value) + " is not UTF-8")
	}
	if t == Timestamp || t == TimestampTZ {
		if space := bytes.IndexByte(dst[start:], ' '); space >= 0 {
			dst[start+space] = 'T'
		}
	}
	return dst, nil
}
