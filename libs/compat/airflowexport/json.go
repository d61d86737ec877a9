package airflowexport

import (
	"encoding/json"
	"errors"
	"strings"
)

const notKeyed = "expected one object, with an entry for each name, as Airflow's export writes it"

func jsonEntries(content string) ([]entry, error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(content), new(json.RawMessage))); ok {
		// The library's message quotes a character, which may be part of a password.
		before := content[:min(max(int(syntax.Offset)-1, 0), len(content))]
		return nil, faultAt(1+strings.Count(before, "\n"), "this is not valid JSON; look for a missing or extra comma, quote or bracket, or a comment")
	}
	decoder := json.NewDecoder(strings.NewReader(content))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return nil, faultAt(1, notKeyed)
	}
	var entries []entry
	for line, counted := 1, int64(0); decoder.More(); {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		line += strings.Count(content[counted:decoder.InputOffset()], "\n")
		counted = decoder.InputOffset()
		e := entry{line: line, name: name.(string)}
		if err := decoder.Decode(&e.value); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}
