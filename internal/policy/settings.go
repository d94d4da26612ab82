package policy

// Settings is the policy's values for the connection and evidence flags. A new
// setting is a field here and a flag. Its tags tell package config how to treat it:
//
//	kind:"file"  a path: relative to the policy, and never written over
//	host:"any"   it applies even when the command line names another host
//	choice:"x"   the fields with the same x are alternatives, and come from one layer
//	of:"api"     it is dropped when a higher layer gives that key
type Settings struct {
	Broker    string `yaml:"broker"`
	Branches  List   `yaml:"branches" host:"any"`
	Retained  bool   `yaml:"retained"`
	MaxTopics int    `yaml:"max_topics" host:"any"`

	Protocol     string `yaml:"protocol"`
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file" kind:"file" choice:"password"`
	CAFile       string `yaml:"cafile" kind:"file"`
	Cert         string `yaml:"cert" kind:"file"`
	Key          string `yaml:"key" kind:"file"`
	ALPN         List   `yaml:"alpn"`
	Insecure     bool   `yaml:"insecure"`
	Header       List   `yaml:"header"`
	ClientID     string `yaml:"client_id"`

	NoDiscover      bool   `yaml:"no_discover" host:"any"`
	BrokerConfig    string `yaml:"broker_config" kind:"file"`
	ACL             string `yaml:"acl" kind:"file"`
	Log             List   `yaml:"log" kind:"file"`
	Snapshot        List   `yaml:"snapshot" kind:"file"`
	Pcap            List   `yaml:"pcap" kind:"file" choice:"capture"`
	Sniff           string `yaml:"sniff" choice:"capture"`
	Port            List   `yaml:"port"`
	API             string `yaml:"api"`
	APIUsername     string `yaml:"api_username" of:"api"`
	APIPasswordFile string `yaml:"api_password_file" kind:"file" choice:"api password" of:"api"`

	History          string   `yaml:"history" kind:"file" host:"any"`
	HistoryRetention Duration `yaml:"history_retention" host:"any"`
	Listen           string   `yaml:"listen" host:"any"`
}
