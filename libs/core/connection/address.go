package connection

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// IsWeb reports whether the connection is to a web server, so that its extras are headers.
func (c Connection) IsWeb() bool { return c.Connector().OtherExtras == SendAsHeaders }

// IsHeader reports whether an extra is sent as a header.
func (c Connection) IsHeader(key string) bool {
	connector := c.Connector()
	if connector.OtherExtras != SendAsHeaders {
		return false
	}
	_, isSetting := connector.Setting(key)
	if needed, has := connector.OnlyWith[key]; has {
		isSetting = c.Extra[needed] != ""
	}
	return !isSetting && !isCommonSetting(key) && !connector.ignores(key)
}

// plainHeader matches the headers that only say what kind of text is sent or wanted.
var plainHeader = regexp.MustCompile(`(?i)^(accept(-\w+)?|content-type|user-agent)$`)

var (
	// loginInHost allows for a password with characters that a URL should have escaped.
	loginInHost = regexp.MustCompile(`^([a-zA-Z][\w+.:-]*://)?([^/:@]*)(?::(.*))?@`)
	portAndPath = regexp.MustCompile(`^(\d*/)`)
	// settingInAddress matches one of a URL's query, or of a JDBC or ODBC string.
	settingInAddress = regexp.MustCompile(`([?&;]\s*([^?&;=]+)=)([^&;]+)`)
	keyLike          = regexp.MustCompile(`/([\w@=-]{20,})`)
)

// splitLogin takes a host such as https://login:password@example.com apart.
func splitLogin(host string) (scheme, login, password, rest string) {
	parts := loginInHost.FindStringSubmatch(host)
	if parts == nil || portAndPath.MatchString(parts[3]) {
		return "", "", "", host
	}
	return parts[1], parts[2], parts[3], host[len(parts[0]):]
}

// Normalized moves a login and a password that were typed into a web connection's host to their own fields.
func (c Connection) Normalized() Connection {
	scheme, login, password, rest := splitLogin(c.Host)
	if !c.IsWeb() || password == "" || login == "" {
		return c
	}
	c.Host = scheme + rest
	if c.Login == "" {
		c.Login = unescapedOrSame(login)
		c.Password = unescapedOrSame(password)
	}
	return c
}

func unescapedOrSame(text string) string {
	plain, _ := url.PathUnescape(text)
	return cmp.Or(plain, text)
}

// An addressSecret is a part of an address that is not shown.
type addressSecret struct {
	text string
	// certain is set for a password, or a setting whose name says that it is secret.
	certain bool
}

// maskAddress returns an address with asterisks in place of its secrets, and lists those. For a web
// address they include all of its query, and the long steps of its path, where a webhook has its key.
func maskAddress(address string, isWeb bool) (shown string, secrets []addressSecret) {
	if !isWeb && !strings.ContainsAny(address, "@=") {
		return address, nil
	}
	scheme, login, password, rest := splitLogin(address)
	var front string
	switch {
	case password != "":
		front = scheme + login + ":" + asterisks + "@"
		secrets = append(secrets, addressSecret{password, true}, addressSecret{unescapedOrSame(password), true})
	case login != "" && isWeb: // a key in place of a login
		front = scheme + asterisks + "@"
		secrets = append(secrets, addressSecret{login, true})
	default:
		rest = address
	}
	rest = settingInAddress.ReplaceAllStringFunc(rest, func(setting string) string {
		parts := settingInAddress.FindStringSubmatch(setting)
		named := isCredentialKey(parts[2])
		if !named && !isWeb {
			return setting
		}
		secrets = append(secrets, addressSecret{parts[3], named}, addressSecret{unescapedOrSame(parts[3]), named})
		return parts[1] + asterisks
	})
	if isWeb {
		_, afterScheme, _ := strings.Cut(rest, "://")
		for _, match := range keyLike.FindAllStringSubmatch(cmp.Or(afterScheme, rest), -1) {
			rest = strings.ReplaceAll(rest, match[1], asterisks)
			secrets = append(secrets, addressSecret{text: match[1]})
		}
	}
	return front + rest, slices.DeleteFunc(secrets, func(s addressSecret) bool { return s.text == asterisks })
}

// maskedAddress is maskAddress for the connection's host and schema.
func (c Connection) maskedAddress() (host, schema string, secrets []addressSecret) {
	host, secrets = maskAddress(c.Host, c.IsWeb())
	schema, more := maskAddress("/"+c.Schema, c.IsWeb())
	return host, schema[1:], append(secrets, more...)
}
