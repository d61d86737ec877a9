package main

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

func connectionReference() []byte {
	var page bytes.Buffer
	page.WriteString("<!-- Written by `make generate` from the connectors' specs. Edit those. -->\n\n# Connection types\n\n" +
		"Every setting of each type. A setting follows the URI as `?name=value&…`, or goes under `extra` in JSON.\n" +
		"[Connections](connections.md) explains how they are defined and checked.\n\n## Any type\n")
	writeKeys(&page, settingKeys(tasks.FieldsOf(reflect.TypeFor[connection.CommonSettings]())))
	for _, connector := range connection.Connectors() {
		writeConnector(&page, connector)
	}
	return page.Bytes()
}

func writeConnector(page *bytes.Buffer, connector *connection.Connector) {
	fmt.Fprintf(page, "\n## `%s`\n\n[%s](%s): `%s`.", connector.Name, connector.Title, connector.Guide, connector.Example)
	if connector.Aliases != nil {
		fmt.Fprintf(page, " The type may also be %s.", quoteAll(connector.Aliases))
	}
	page.WriteString("\n")
	if connector.Settings != nil {
		writeKeys(page, settingKeys(connector.Fields()))
	}
	page.WriteString("\n")
	if connector.Ignored != nil {
		fmt.Fprintf(page, "- These are accepted for the sake of Airflow's hooks and Python's drivers, and Sluice's own tasks ignore them: %s.\n", quoteAll(connector.Ignored))
	}
	switch connector.OtherExtras {
	case connection.SendAsHeaders:
		page.WriteString("- Other extras are sent as headers.\n")
	case connection.KeepExtras:
		page.WriteString("- It takes any extra, for Python and templates to read.\n")
	case connection.RefuseExtras:
	}
	if connector.Queue != "" {
		fmt.Fprintf(page, "- To test it, `%s` %s.\n", connector.Queue, connector.Test)
	}
}

func settingKeys(fields []tasks.Field) []key {
	var keys []key
	for _, field := range fields {
		k := key{name: field.Name, doc: field.Doc, fallback: field.Default, shape: shapeOf(field.Type)}
		if field.Enum != nil {
			k.words = quoteAll(field.Enum)
		}
		if field.Secret {
			k.words += ", kept secret"
		}
		keys = append(keys, k)
	}
	return keys
}
