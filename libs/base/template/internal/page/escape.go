package page

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// An escaper returns what to write for a value, or the reason why nothing can be.
// before has what precedes the value in its place. An escaper that reads it adds the value.
type escaper func(value Part, before *strings.Builder) (escaped, reason string)

func references(characters string) *strings.Replacer {
	pairs := []string{"&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "'", "&#39;", "\x00", "\uFFFD"}
	for _, c := range characters {
		pairs = append(pairs, string(c), fmt.Sprintf("&#%d;", c))
	}
	return strings.NewReplacer(pairs...)
}

var (
	forText = references("")
	// forAttribute also does for one without quotes, which a space would end.
	forAttribute = references(" \t\n\f\r`")
	// forComment allows for Outlook's conditional comments, which hold markup.
	forComment = references(" \t\n\f\r`-!/=")

	plainStyle   = regexp.MustCompile(`^[\w #%.,+-]*$`)
	scheme       = regexp.MustCompile(`^[^/?#]*:`)
	harmless     = regexp.MustCompile(`(?i)^(https?:|mailto:|tel:|cid:|data:image/(png|gif|jpeg|webp);)`)
	unendedHost  = regexp.MustCompile(`^(?i:https?:)?//[^/?#]*$`)
	hostPart     = regexp.MustCompile(`^[\w.:-]*$`)
	inPath       = strings.NewReplacer("+", "%20", "%2F", "/", "%40", "@", "%3A", ":")
	inQuery      = strings.NewReplacer("+", "%20")
	urlAttribute = []string{"href", "src", "srcset", "background", "action", "formaction", "poster", "cite", "data", "longdesc", "usemap", "xlink:href"}
)

func replacing(r *strings.Replacer) escaper {
	return func(value Part, _ *strings.Builder) (string, string) { return r.Replace(value.Text), "" }
}

var inComment = replacing(forComment)

func refusing(place string) escaper {
	return func(Part, *strings.Builder) (string, string) { return "", "a value cannot stand in " + place }
}

func inStyle(r *strings.Replacer) escaper {
	return func(value Part, _ *strings.Builder) (string, string) {
		if !plainStyle.MatchString(value.Text) {
			return "", fmt.Sprintf("a style takes only plain values, such as red, #c00 or 12px, and not %.40q", value.Text)
		}
		return r.Replace(value.Text), ""
	}
}

// textOf is the escaper of the text straight after an element's start tag.
func textOf(element string) escaper {
	switch element {
	case "script":
		return refusing("a script")
	case "style":
		return inStyle(forText)
	case "title", "textarea", "xmp", "iframe", "noembed", "noframes", "noscript", "plaintext":
		// The tokenizer sees no tags in these, though a mail program may.
		return inComment
	default:
		return replacing(forText)
	}
}

// valueOf is the escaper of an attribute's value.
func valueOf(attribute string) escaper {
	switch {
	case strings.HasPrefix(attribute, "on") || attribute == "srcdoc":
		return refusing(attribute + ", which holds code")
	case attribute == "style":
		return inStyle(forAttribute)
	case slices.Contains(urlAttribute, attribute):
		return inURL
	default:
		return replacing(forAttribute)
	}
}

// inURL takes a value that starts the URL for the address itself, and keeps any other within its part.
func inURL(value Part, before *strings.Builder) (string, string) {
	text, start := value.Text, strings.TrimSpace(before.String())
	switch {
	case start == "":
		text = strings.TrimSpace(text)
	case unendedHost.MatchString(start) && !strings.HasPrefix(text, "/"):
		if !hostPart.MatchString(text) || text != "" && !strings.ContainsAny(lastByte(start), "/.:-") {
			return "", fmt.Sprintf("%.40q would change the link's host; write a / before it", text)
		}
	case value.PercentEncoded:
	case strings.ContainsAny(start, "?#"):
		text = inQuery.Replace(url.QueryEscape(text))
	default:
		text = inPath.Replace(url.QueryEscape(text))
	}
	before.WriteString(text)
	if address := start + text; !scheme.MatchString(start) && scheme.MatchString(address) && !harmless.MatchString(address) {
		return "", fmt.Sprintf("a value can only start a link with http:, https:, mailto:, tel: or cid:, and not %.40q", address)
	}
	return forAttribute.Replace(text), ""
}
