package sqltext

// TablesRead lists the tables and views that follow FROM and JOIN in some SQL.
func (s *Syntax) TablesRead(sql string) (names []Name) {
	all, _ := s.lex(sql, 0, 0) // what cannot be lexed names nothing
	nameAt := func(i int) string {
		if all.at(i).kind == quotedName {
			return unquote(all[i].text)
		}
		return all.at(i).text
	}
	inFrom := []bool{false} // for the statement, and each open bracket
	for i, t := range all {
		last, previous := len(inFrom)-1, all.at(i-1)
		expected := inFrom[last] && previous.is("from", "join", ",", "(")
		switch {
		case t.is("("):
			inFrom = append(inFrom, expected)
		case t.is(")") && last > 0:
			inFrom = inFrom[:last]
		case t.is("from"):
			inFrom[last] = true
		case t.is("select", "with", "where", "group", "order", "having", "window", "limit") && !all.at(i+1).is("("), t.is("select", "where"):
			inFrom[last] = false
		case expected && (t.kind == word || t.kind == quotedName):
			name := Name{Table: nameAt(i)}
			for j := i + 1; all.at(j).is("."); j += 2 {
				name = Name{Schema: name.Table, Table: nameAt(j + 1)}
			}
			names = append(names, name)
		}
	}
	return names
}

// FunctionsCalled lists the names that a bracket follows in some SQL, among which are its functions.
func (s *Syntax) FunctionsCalled(sql string) (names []Name) {
	all, _ := s.lex(sql, 0, 0) // what cannot be lexed names nothing
	for i, t := range all {
		if t.name() == "" || !all.at(i+1).is("(") {
			continue
		}
		name := Name{Table: t.name()}
		if all.at(i - 1).is(".") {
			name.Schema = all.at(i - 2).name()
		}
		names = append(names, name)
	}
	return names
}
