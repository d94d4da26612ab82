package mosquitto

var (
	StatByTopic    = statByTopic
	CutSubscribers = cutSubscribers
	ErrNoSnapshot  = errNoSnapshot
	ReadDB         = readDB
	ReadTree       = readTree
)
