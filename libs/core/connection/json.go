package connection

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

func parseJSON(text string) (Connection, error) {
	var loose struct {
		Connection
		Port  json.RawMessage `json:"port"`
		Extra json.RawMessage `json:"extra"`
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&loose)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Connection{}, fmt.Errorf("%s is not text: put quotes around it", strings.TrimPrefix(wrong.Field, "Connection."))
	}
	if err != nil || decoder.InputOffset() != int64(len(text)) {
		return Connection{}, errors.New("not a JSON object of conn_type, description, host, port, login, password, schema and extra")
	}
	c := loose.Connection
	c.Type = strings.TrimSpace(c.Type)
	if c.Type == "" {
		return Connection{}, errors.New("conn_type is missing")
	}
	c.Port, err = parsePort(unquoted(loose.Port))
	if err != nil {
		return Connection{}, err
	}
	if extra := unquoted(loose.Extra); extra != "" {
		c.Extra, err = parseExtra([]byte(extra))
	}
	return c, err
}

func parseExtra(object []byte) (map[string]string, error) {
	var raw map[string]json.RawMessage
	if json.Unmarshal(object, &raw) != nil {
		return nil, errors.New("extra is not a JSON object")
	}
	extra := make(map[string]string, len(raw))
	for key, value := range raw {
		extra[key] = unquoted(value)
	}
	return extra, nil
}

// unquoted gives a JSON string's text, nothing for null, and other values as written.
func unquoted(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}
