package tasks

const (
	// IRISType is the type of a connection to InterSystems IRIS.
	IRISType = "iris"
	// IRISQueue takes the tasks of SQLQueue whose connection is of that type.
	IRISQueue = "iris-executor"
	// IRISDefault is the connection of a database task that names none, if it exists.
	IRISDefault = "iris_default"
)
