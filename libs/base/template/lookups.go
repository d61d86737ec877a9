package template

import "fmt"

func xcomPull(r *renderer, a arguments) Value {
	p := r.bind(a, 1, "task_ids", "dag_id", "key", "default")
	if p[1] != nil && p[1] != r.context.Workflow {
		panic(failure("xcom_pull cannot read another workflow's values"))
	}
	key := r.textOr(p[2], "key", "return_value")
	pull := func(id Value) Value {
		if v := r.pulled(r.text(id, "task_ids"), key); v != nil {
			return v
		}
		return p[3]
	}
	ids, several := p[0].(*List)
	if !several {
		return pull(p[0])
	}
	return r.mapItems(ids, pull)
}

// pulled implements xcom_pull: it returns a task's output, or one key of it. A missing one is None, as in Airflow.
func (r *renderer) pulled(id, key string) Value {
	read := func(from Value, name string) Value {
		v, _ := r.member(from, name)
		return r.resolve(v)
	}
	task := read(r.resolve(r.context.Tasks), id)
	if v := read(read(task, "xcom"), key); v != nil {
		return v
	}
	if key == "return_value" {
		return read(task, "output")
	}
	return read(read(task, "output"), key)
}

// fetch looks up a variable or a connection, and caches it for the rest of the rendering.
func (r *renderer) fetch(key string, lookup func() (Value, error)) Value {
	v, known := r.fetched[key]
	if !known {
		if r.fetched == nil {
			r.fetched = map[string]Value{}
		}
		v = r.untimed(lookup)
		r.fetched[key] = v
	}
	return v
}

// variables makes var.value or var.json.
func variables(form string) *object {
	read := func(r *renderer, name string) (Value, bool) {
		text, found := r.fetch("var."+name, func() (Value, error) {
			if r.context.Variable == nil {
				return omitted{}, nil
			}
			text, found, err := r.context.Variable(name)
			if !found {
				return omitted{}, err
			}
			return text, err
		}).(string)
		if !found || form == "value" {
			return text, found
		}
		r.charge(len(text))
		v, err := readJSON(text)
		if err != nil {
			panic(failure("the variable %s: %v", quote(name), err))
		}
		return v, true
	}
	get := function("get", func(r *renderer, a arguments) Value {
		p := r.bind(a, 1, "key", "default")
		if v, found := read(r, r.text(p[0], "a variable's name")); found {
			return v
		}
		return p[1]
	})
	return &object{name: "var." + form, members: DictOf("get", get), lookup: func(r *renderer, name string) (Value, bool) {
		if v, found := read(r, name); found {
			return v, true
		}
		panic(failure("there is no variable %s; var.%s.get(name, default) allows for that", quote(name), form))
	}}
}

func connections() *object {
	read := func(r *renderer, id string) (Value, bool) {
		return r.fetch("conn."+id, func() (Value, error) {
			if r.context.Connection == nil {
				return nil, fmt.Errorf("there is no connection %s", quote(id))
			}
			fields, err := r.context.Connection(id)
			if err != nil || fields == nil {
				return fields, err
			}
			fields = fields.withValues(fields.values)
			fields.Set("conn_id", id)
			if extra, ok := fields.Get("extra_dejson"); ok {
				fields.Set("extra", r.dumps(extra, pythonJSON))
			}
			return fields, nil
		}), true
	}
	get := function("get", func(r *renderer, a arguments) Value {
		v, _ := read(r, r.text(r.bind(a, 1, "key")[0], "a connection's id"))
		return v
	})
	return &object{name: "conn", members: DictOf("get", get), lookup: read}
}
