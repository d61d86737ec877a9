package tasks

// Testers names the executor that tries each type of connection.
var Testers = map[string]string{
	"postgres": SQLQueue, "mysql": SQLQueue, "mariadb": SQLQueue, "sqlite": SQLQueue, "sqlserver": SQLQueue, "mssql": SQLQueue,
	"http": NotifyQueue, "https": NotifyQueue, "smtp": NotifyQueue, "smtps": NotifyQueue, "email": NotifyQueue,
	IRISType: IRISQueue, "tm1": TM1Queue,
}
