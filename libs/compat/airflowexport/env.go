package airflowexport

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	assignment = regexp.MustCompile(`^(?:export\s+)?([^=]*?)\s*=\s*(.*)$`)
	quotedText = regexp.MustCompile(`^(?:'([^']*)'|"(.*)")(?:\s+#.*)?$`)
	// A URI has no space in it, so a # after one starts a comment. JSON may have both.
	commented = regexp.MustCompile(`^([^{\s]\S*)\s+#.*$`)
	envPrefix = regexp.MustCompile(`^(?:AIRFLOW|SLUICE)_CONN_`)
)

// envEntries reads id=value lines. It expands nothing, since a $ is most likely part of a password.
func envEntries(content string) (entries []entry, _ error) {
	for i, line := range strings.Split(content, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		parts := assignment.FindStringSubmatch(line)
		if parts == nil {
			return nil, faultAt(i+1, "expected id=URI")
		}
		name, value := parts[1], commented.ReplaceAllString(parts[2], "$1")
		if envPrefix.MatchString(name) {
			name = strings.ToLower(envPrefix.ReplaceAllString(name, ""))
		}
		if quoted := quotedText.FindStringSubmatch(value); quoted != nil {
			value = quoted[1] + quoted[2]
		}
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{i + 1, name, encoded})
	}
	return entries, nil
}
