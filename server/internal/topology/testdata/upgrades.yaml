tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  node_templates:
    vm: {type: Compute, capabilities: {scalable: {properties: {default_instances: 2, max_instances: 9}}}}
    spare: {type: Compute}
    server: {type: WebServer, requirements: [host: vm]}
    site: {type: WebApplication, requirements: [host: server]}
    lone: {type: Root}
#> preview nothing -> nothing =>
#> preview [host: vm] -> [host: spare] => moved server +[] -[1] requirements.host: vm to spare | moved site +[] -[1]
#> preview lone: -> alone: => added alone +[0] -[] | removed lone +[] -[0]

# With nothing reported, a node goes in silence. It never gets an id back.
#> update lone: -> alone: =>
#> update alone: -> lone: =>
#> instances lone => 1
#> delete lone => lone
#> update nothing -> nothing =>
#> instances lone => 2

# A changed default is pointed out until somebody scales, if only to the count that there is.
#> update default_instances: 2 -> default_instances: 4 => 4: the default count of node "vm" is now 4...
#> update lone: -> alone: => 4: the default count of node "vm" is now 4...
#> defaults => 4: the default count of node "vm" is now 4, but it keeps the 2...berth topology scale -d shop vm --to 4
#> scale vm to 2 => +[] -[] = 2
#> defaults =>
#> scale vm to 3 => +[2] -[] = 3

# One report is enough for a warning about each node of the stack that goes or moves.
#> report site 2 {state: started} => ...
#> update vm: { -> box: { && [host: vm] -> [host: box] => 6: node "server" moves from "vm" to "box", with its instances 0-2...| 7: node "site" moves from "server" on "vm" to "server" on "box"...| 0: node "vm" is removed, and its instances 0-2 are lost...
#> delete box cascade => box server site
#> update nothing -> nothing =>
#> instances box => 3-6
#> instances site => 3-6
#> attribute site 3 state => "initial"
