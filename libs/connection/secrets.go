package connection

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var secretKey = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential|auth`)

// Secrets lists the values that must never be shown: the password, and whatever in Extra, at any
// depth, has a secret's name or is the password of a URL; and the keys in a web address.
func (c Connection) Secrets() []string {
	secrets := append(c.keysInPath(), c.Password)
	for key, value := range c.Extra {
		secrets = append(secrets, secretsOfSetting(key, value)...)
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return s == "" })
}

// plainKey matches the names that hold a secret's word and say that they are something else, such as auth_type.
var plainKey = regexp.MustCompile(`(?i)(type|method|mode|scheme|mechanism|source|url|uri|endpoint|file|path|name|column|` +
	`authentication|authenticator|author|authority|(primary|partition|sort|project)[\W_]*key)$`)

// Credentials lists the Secrets that data has no other reason to hold. The rest are hidden in case, and may well
// be what data is about: a long step of an address is a tenant's id more often than a key.
func (c Connection) Credentials() []string {
	c.Extra = maps.Clone(c.Extra)
	maps.DeleteFunc(c.Extra, func(key, _ string) bool { return secretKey.MatchString(key) && plainKey.MatchString(key) })
	return slices.DeleteFunc(c.Secrets(), func(secret string) bool {
		return slices.ContainsFunc([]string{c.ID, c.Login, c.Schema, c.Host}, func(name string) bool { return strings.Contains(name, secret) })
	})
}

// Public returns the connection without its password, or any setting that holds a secret.
func (c Connection) Public() Connection {
	for _, key := range c.keysInPath() {
		c.Host, c.Schema = strings.ReplaceAll(c.Host, key, "***"), strings.ReplaceAll(c.Schema, key, "***")
	}
	c.Password, c.Extra = "", maps.Clone(c.Extra)
	maps.DeleteFunc(c.Extra, func(key, value string) bool { return len(secretsOfSetting(key, value)) > 0 })
	return c
}

// WithSecretsOf gives back what Public took from old, wherever c has nothing else in its place.
func (c Connection) WithSecretsOf(old Connection) Connection {
	shown := old.Public()
	if c.Host == shown.Host {
		c.Host = old.Host
	}
	if c.Schema == shown.Schema {
		c.Schema = old.Schema
	}
	hidden := map[string]string{}
	for key, value := range old.Extra {
		if _, public := shown.Extra[key]; !public {
			hidden[key] = value
		}
	}
	maps.Copy(hidden, c.Extra)
	c.Password, c.Extra = cmp.Or(c.Password, old.Password), hidden
	return c
}

var keyLike = regexp.MustCompile(`/([\w@=-]{20,})`)

// keysInPath finds the long steps of a web address's path, which is where a webhook has its secret.
func (c Connection) keysInPath() (keys []string) {
	if c.Type != "http" && c.Type != "https" {
		return nil
	}
	_, afterScheme, _ := strings.Cut(c.Host, "://")
	for _, match := range keyLike.FindAllStringSubmatch(afterScheme+"/"+c.Schema, -1) {
		keys = append(keys, match[1])
	}
	return keys
}

func secretsOfSetting(key, value string) []string {
	if secretKey.MatchString(key) {
		return []string{value}
	}
	var document any
	decoder := json.NewDecoder(strings.NewReader(value))
	decoder.UseNumber()
	if decoder.Decode(&document) != nil {
		document = value
	}
	return appendSecrets(nil, document, false)
}

// appendSecrets walks a JSON value. If hidden, it lies under a secret's name.
func appendSecrets(secrets []string, value any, hidden bool) []string {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			secrets = appendSecrets(secrets, item, hidden || secretKey.MatchString(key))
		}
	case []any:
		for _, item := range value {
			secrets = appendSecrets(secrets, item, hidden)
		}
	case json.Number:
		return appendSecrets(secrets, value.String(), hidden)
	case string:
		if hidden {
			return append(secrets, value)
		}
		if address, err := url.Parse(value); err == nil {
			if password, ok := address.User.Password(); ok {
				return append(secrets, password)
			}
		}
	}
	return secrets
}
