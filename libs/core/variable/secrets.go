package variable

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/secret"
)

// Mask stands for a secret.
const Mask = "***"

// addressName matches the names of addresses that often hold a password, which Airflow hides too.
var addressName = regexp.MustCompile(`(?i)dsn|prox(y|ies)`)

func isSecretName(name string) bool {
	return secret.OfName(name) >= secret.Likely || addressName.MatchString(name)
}

// Public returns as much of the value as may be shown, and whether that is less than all. It is nil
// if the name looks secret. In JSON, whatever lies under a key that looks secret becomes Mask.
func (v Variable) Public() (value *string, hidden bool) {
	if isSecretName(v.Name) {
		return nil, true
	}
	document := mask(v.document(), false, func(string) { hidden = true })
	if !hidden {
		return &v.Value, false
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(document) // it came from JSON
	return new(strings.TrimSpace(text.String())), true
}

// Secrets lists the texts that a log must not show once the variable has been read:
// what Public leaves out, as it is and as messages are apt to write it.
func (v Variable) Secrets() []string { return v.secrets(isSecretName(v.Name)) }

// Credentials lists the Secrets that data has no other reason to hold. Where JSON has keys
// that say which part is secret, the rest is settings, such as a host or a project's name.
func (v Variable) Credentials() []string {
	if named := v.secrets(false); len(named) > 0 {
		return named
	}
	return v.Secrets()
}

func (v Variable) secrets(whole bool) (secrets []string) {
	add := func(text string) { secrets = append(secrets, spellings(text)...) }
	document := v.document()
	mask(document, whole, add)
	switch document.(type) {
	case map[string]any, []any: // a log hides line by line, and a brace is no secret
	default:
		if whole {
			add(v.Value)
		}
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return strings.TrimSpace(s) == "" })
}

// document is nil if the value is not JSON.
func (v Variable) document() (document any) {
	if json.Valid([]byte(v.Value)) {
		decoder := json.NewDecoder(strings.NewReader(v.Value))
		decoder.UseNumber()
		_ = decoder.Decode(&document)
	}
	return document
}

// mask replaces the secret texts and numbers of a JSON value, in place, and passes each to found.
func mask(value any, isSecret bool, found func(string)) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = mask(item, isSecret || isSecretName(key), found)
		}
	case []any:
		for i, item := range value {
			value[i] = mask(item, isSecret, found)
		}
	case string, json.Number:
		if isSecret {
			found(fmt.Sprint(value))
			return Mask
		}
	}
	return value
}

// quotedLength is how much of a long text the error of a template quotes.
const quotedLength = 60

func spellings(text string) []string {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON, _ := json.Marshal(text)
	return []string{
		text, strings.TrimSpace(text), inner(string(asJSON)), url.QueryEscape(text), strings.ReplaceAll(text, "'", "''"),
		inner(fmt.Sprintf("%q", text)), inner(fmt.Sprintf("%.*q", quotedLength, text)),
	}
}
