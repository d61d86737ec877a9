package dave

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// A document is one document of DAVE's operator_meta collection. MongoDB takes any
// further keys, so they are no error.
type document struct {
	Name        string `json:"op_name"`
	Title       string `json:"op_pres_name"`
	Description string `json:"op_pres_desc"`
	Type        string `json:"op_type"`
	Class       string `json:"airflow_op_type"`
	Visibility  string `json:"visibility"`
	PoweredBy   string `json:"poweredby"`
	Info        struct {
		Description string `json:"desc"`
		Parameters  any    `json:"parameters"`
		Advanced    any    `json:"advanced_parameters"`
	} `json:"info"`
	Params struct {
		File     string  `json:"python_callable_file"`
		Callable string  `json:"python_callable_name"`
		Inputs   []input `json:"op_kwargs"`
	} `json:"op_params"`
}

type input struct {
	Name        string            `json:"name"`
	Title       string            `json:"pres_name"`
	Description string            `json:"pres_desc"`
	Type        tasks.InputType   `json:"type"`
	Default     json.RawMessage   `json:"default"`
	Values      []operator.Scalar `json:"accepted_values"`
	Params      json.RawMessage   `json:"params"`
}

func operatorsOf(documents []json.RawMessage) (operators []*operator.Operator, _ error) {
	if len(documents) == 0 {
		return nil, errors.New("the script inserts no operator; it should call db.operator_meta.insertOne({…})")
	}
	for _, raw := range documents {
		var d document
		err := json.Unmarshal(raw, &d)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			key := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
			want := map[string]string{"string": "text", "slice": "a list", "struct": "an object"}[wrong.Type.Kind().String()]
			message := fmt.Sprintf("%s must be %s, but is of type %s", cmp.Or(wrong.Field, "an operator"), want, wrong.Value)
			return nil, &operator.KeyError{Operator: d.Name, Key: key, Message: message}
		}
		o, err := d.operator()
		if err != nil {
			return nil, err
		}
		operators = append(operators, o)
	}
	return operators, nil
}

func (d *document) operator() (*operator.Operator, error) {
	o := &operator.Operator{
		Name: d.Name, Title: d.Title, Description: d.Description, Type: d.Type, Visibility: d.Visibility, PoweredBy: d.PoweredBy,
		File: d.Params.File, Callable: d.Params.Callable, Info: operator.Manual{Description: d.Info.Description},
	}
	o.Info.Parameters, _ = d.Info.Parameters.(map[string]any)
	o.Info.AdvancedParameters, _ = d.Info.Advanced.(map[string]any)
	// Airflow has moved these classes from module to module.
	class := d.Class[strings.LastIndexByte(d.Class, '.')+1:]
	o.Sensor = class == "PythonSensor"
	switch {
	case o.Name == "":
		return nil, o.Errorf("insert", "an operator needs op_name")
	case class != "" && class != "PythonOperator" && !o.Sensor:
		return nil, o.Errorf("airflow_op_type", "airflow_op_type must be airflow.operators.python.PythonOperator or airflow.sensors.python.PythonSensor, not %q", d.Class)
	case o.File == "":
		return nil, o.Errorf("op_params", "operator %s needs op_params.python_callable_file", o.Name)
	}
	for _, given := range d.Params.Inputs {
		in := tasks.Input{
			Name: given.Name, Title: given.Title, Description: given.Description, Type: cmp.Or(given.Type, tasks.StringInput),
			Default: given.Default, Params: given.Params,
		}
		for _, value := range given.Values {
			in.Values = append(in.Values, string(value))
		}
		if strings.EqualFold(string(in.Type), string(tasks.ExternalInput)) {
			in.URL = serviceURL(given.Params)
		}
		o.Inputs = append(o.Inputs, in)
	}
	return o, nil
}

// serviceURL finds the address in an input's params, whose shape DAVE leaves open: `url`, any
// other value that is a web address, or `host` and `port`; then `path` or `endpoint`.
func serviceURL(raw json.RawMessage) string {
	var params map[string]operator.Scalar
	if json.Unmarshal(raw, &params) != nil {
		return ""
	}
	isAddress := func(s operator.Scalar) bool {
		return strings.HasPrefix(string(s), "http://") || strings.HasPrefix(string(s), "https://")
	}
	var address string
	for _, key := range append([]string{"url"}, slices.Sorted(maps.Keys(params))...) {
		if address == "" && isAddress(params[key]) {
			address = string(params[key])
		}
	}
	if host := string(params["host"]); address == "" && host != "" {
		address = "http://" + strings.TrimSuffix(net.JoinHostPort(host, string(params["port"])), ":")
	}
	if path := cmp.Or(params["path"], params["endpoint"]); address != "" && path != "" && !isAddress(path) {
		return strings.TrimSuffix(address, "/") + "/" + strings.TrimPrefix(string(path), "/")
	}
	return address
}
