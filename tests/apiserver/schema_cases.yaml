wrong types:
  schema: {type: object, properties: {a: {type: integer}, b: {type: string}, c: {type: array, items: {type: integer}}, d: {x-kubernetes-int-or-string: true}, e: {type: number}, f: {type: object}}}
  value: {a: x, b: 1, c: [null], d: true, e: x, f: []}
  errors:
  - 'spec.a: Invalid value: "string": spec.a in body must be of type integer: "string"'
  - 'spec.b: Invalid value: "integer": spec.b in body must be of type string: "integer"'
  - 'spec.c[0]: Invalid value: "null": spec.c[0] in body must be of type integer: "null"'
  - 'spec.d: Invalid value: "boolean": spec.d in body must be of type integer,string: "boolean"'
  - 'spec.e: Invalid value: "string": spec.e in body must be of type number: "string"'
  - 'spec.f: Invalid value: "array": spec.f in body must be of type object: "array"'
wrong types with formats:
  schema: {type: object, properties: {a: {type: integer, format: int32}, b: {type: string, format: date}, c: {type: integer, format: int64}, d: {type: integer, format: int32}, e: {type: integer}, f: {type: number, format: double}, g: {type: string, format: date}}}
  value: {a: 1.5, b: 1, c: true, d: 3000000000, e: 1.5, f: true, g: {}}
  errors:
  - 'spec.a: Invalid value: "number": spec.a in body must be of type integer: "number"'
  - 'spec.b: Invalid value: "int64": spec.b in body must be of type date: "int64"'
  - 'spec.c: Invalid value: "boolean": spec.c in body must be of type integer: "boolean"'
  - 'spec.e: Invalid value: "number": spec.e in body must be of type integer: "number"'
  - 'spec.f: Invalid value: "boolean": spec.f in body must be of type number: "boolean"'
  - 'spec.g: Invalid value: "": spec.g in body must be of type date: ""'
strings:
  schema: {type: object, additionalProperties: {type: string, minLength: 2, maxLength: 3, pattern: "^a"}}
  value: {a: b, b: bbbb, c: bb, d: aéé}
  errors:
  - 'spec.a: Invalid value: "b": spec.a in body should be at least 2 chars long'
  - 'spec.b: Too long: may not be more than 3 bytes'
  - 'spec.c: Invalid value: "bb": spec.c in body should match ''^a'''
numbers:
  schema: {type: array, items: {type: number, minimum: 1, maximum: 4.5, exclusiveMinimum: true, multipleOf: 2}}
  value: [1, 6.0001, 3, 2]
  errors:
  - 'spec[0]: Invalid value: 1: spec[0] in body should be a multiple of 2'
  - 'spec[0]: Invalid value: 1: spec[0] in body should be greater than 1'
  - 'spec[1]: Invalid value: 6.0001: spec[1] in body should be a multiple of 2'
  - 'spec[1]: Invalid value: 6.0001: spec[1] in body should be less than or equal to 4.5'
  - 'spec[2]: Invalid value: 3: spec[2] in body should be a multiple of 2'
large bounds:
  schema: {type: array, items: {type: integer, maximum: 2000000}}
  value: [3000000]
  errors:
  - 'spec[0]: Invalid value: 3000000: spec[0] in body should be less than or equal to 2000000'
sizes:
  schema: {type: object, properties: {a: {type: array, items: {type: integer}, minItems: 1}, b: {type: array, items: {type: integer}, maxItems: 1}, c: {type: object, minProperties: 1, required: [z]}, d: {type: object, additionalProperties: {type: integer}, maxProperties: 1}}}
  value: {a: [], b: [1, 2], c: {}, d: {a: 1, b: x}}
  errors:
  - 'spec.a: Invalid value: 0: spec.a in body should have at least 1 items'
  - 'spec.b: Too many: 2: must have at most 1 item'
  - 'spec.c.z: Required value'
  - 'spec.c: Invalid value: 0: spec.c in body should have at least 1 properties'
  - 'spec.d.b: Invalid value: "string": spec.d.b in body must be of type integer: "string"'
  - 'spec.d: Too many: 2: must have at most 1 item'
enum and required:
  schema: {type: object, required: [z], properties: {a: {type: string, enum: [p, q]}, b: {type: integer, enum: [1]}}}
  value: {a: r, b: 2}
  errors:
  - 'spec.a: Unsupported value: "r": supported values: "p", "q"'
  - 'spec.b: Unsupported value: 2: supported values: "1"'
  - 'spec.z: Required value'
formats:
  schema: {type: object, properties: {date-time: {type: string, format: date-time}, date: {type: string, format: date}, duration: {type: string, format: duration}, uuid: {type: string, format: uuid}, ipv4: {type: string, format: ipv4}, ipv6: {type: string, format: ipv6}, cidr: {type: string, format: cidr}, mac: {type: string, format: mac}, uri: {type: string, format: uri}, email: {type: string, format: email}, hostname: {type: string, format: hostname}, byte: {type: string, format: byte}, k8s-short-name: {type: string, format: k8s-short-name}}}
  value: {date-time: "-!", date: "-!", duration: "-!", uuid: "-!", ipv4: "-!", ipv6: "-!", cidr: "-!", mac: "-!", uri: "-!", email: "-!", hostname: "-!", byte: "-!", k8s-short-name: "-!"}
  errors:
  - 'spec.byte: Invalid value: "-!": spec.byte in body must be of type byte: "-!"'
  - 'spec.cidr: Invalid value: "-!": spec.cidr in body must be of type cidr: "-!"'
  - 'spec.date-time: Invalid value: "-!": spec.date-time in body must be of type date-time: "-!"'
  - 'spec.date: Invalid value: "-!": spec.date in body must be of type date: "-!"'
  - 'spec.duration: Invalid value: "-!": spec.duration in body must be of type duration: "-!"'
  - 'spec.email: Invalid value: "-!": spec.email in body must be of type email: "-!"'
  - 'spec.hostname: Invalid value: "-!": spec.hostname in body must be of type hostname: "-!"'
  - 'spec.ipv4: Invalid value: "-!": spec.ipv4 in body must be of type ipv4: "-!"'
  - 'spec.ipv6: Invalid value: "-!": spec.ipv6 in body must be of type ipv6: "-!"'
  - 'spec.mac: Invalid value: "-!": spec.mac in body must be of type mac: "-!"'
  - 'spec.uri: Invalid value: "-!": spec.uri in body must be of type uri: "-!"'
  - 'spec.uuid: Invalid value: "-!": spec.uuid in body must be of type uuid: "-!"'
good formats:
  schema: {type: object, properties: {date-time: {type: string, format: date-time}, duration: {type: string, format: duration}, email: {type: string, format: email}, hostname: {type: string, format: hostname}, byte: {type: string, format: byte}, uri: {type: string, format: uri}}}
  value: {date-time: "2020-01-01T00:00:00.5+01:00", duration: 2 weeks, email: a@b, hostname: a-b.example.com, byte: "", uri: "a:b"}
  errors:
  - 'spec.byte: Invalid value: "": spec.byte in body must be of type byte: ""'
alternatives:
  schema: {type: object, properties: {a: {type: integer}, b: {type: integer}}, anyOf: [{required: [a]}, {required: [b]}], oneOf: [{}, {}], allOf: [{required: [b]}], not: {}}
  value: {}
  errors:
  - '<nil>: Invalid value: "": "spec" must not validate the schema (not)'
  - '<nil>: Invalid value: "": "spec" must validate all the schemas (allOf). None validated'
  - '<nil>: Invalid value: "": "spec" must validate at least one schema (anyOf)'
  - '<nil>: Invalid value: "": "spec" must validate one and only one schema (oneOf). Found 2 valid alternatives'
  - 'spec.a: Required value'
  - 'spec.b: Required value'
no alternative:
  schema: {type: integer, oneOf: [{minimum: 3}, {minimum: 4}]}
  value: 1
  errors:
  - '<nil>: Invalid value: "": "spec" must validate one and only one schema (oneOf). Found none valid'
  - 'spec: Invalid value: 1: spec in body should be greater than or equal to 3'
repeated items:
  schema: {type: object, properties: {s: {type: array, x-kubernetes-list-type: set, items: {type: integer}}, m: {type: array, maxItems: 9, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {type: object, required: [k], properties: {k: {type: string}}}}}}
  value: {s: [1, 1, 1], m: [{k: a}, {k: a}, {k: a}]}
  errors:
  - 'spec.m[1]: Duplicate value: {"k":"a"}'
  - 'spec.s[1]: Duplicate value: 1'
embedded resources:
  schema: {type: array, items: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}}
  value: [{}, {apiVersion: a/b/c, kind: "-", metadata: {name: a/b, labels: {"?": a}}}]
  errors:
  - 'spec[0].apiVersion: Required value'
  - 'spec[0].kind: Required value'
  - 'spec[1].apiVersion: Invalid value: "a/b/c": unexpected GroupVersion string: a/b/c'
  - 'spec[1].kind: Invalid value: "-": may have mixed case, but should otherwise match: a DNS-1035 label must consist of lower case alphanumeric characters or ''-'', start with an alphabetic character, and end with an alphanumeric character (e.g. ''my-name'',  or ''abc-123'', regex used for validation is ''[a-z]([-a-z0-9]*[a-z0-9])?'')'
  - 'spec[1].metadata.labels: Invalid value: "?": name part must consist of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with an alphanumeric character (e.g. ''MyName'',  or ''my.name'',  or ''123-abc'', regex used for validation is ''([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]'')'
  - 'spec[1].metadata.name: Invalid value: "a/b": may not contain ''/'''
an unchanged invalid value may stay:
  schema: {type: object, properties: {a: {type: integer, maximum: 1}, b: {type: integer, maximum: 1}, c: {type: integer, x-kubernetes-validations: [{rule: "self < 1"}]}}}
  value: {a: 5, b: 6, c: 5}
  old: {a: 5, b: 5, c: 5}
  errors:
  - 'spec.b: Invalid value: 6: spec.b in body should be less than or equal to 1'
a rule on an object:
  schema: {type: object, properties: {a: {type: integer}}, x-kubernetes-validations: [{rule: "self.a > 1"}]}
  value: {a: 1}
  errors:
  - 'spec: Invalid value: "object": failed rule: self.a > 1'
a rule on a string:
  schema: {type: string, x-kubernetes-validations: [{rule: "self.size() > 1", message: short}]}
  value: a
  errors:
  - 'spec: Invalid value: "string": short'
reasons and field paths:
  schema: {type: object, properties: {a: {type: integer}, m: {type: object, additionalProperties: {type: integer}}}, x-kubernetes-validations: [{rule: "false", reason: FieldValueForbidden, fieldPath: .a}, {rule: "false", reason: FieldValueDuplicate, fieldPath: ".m['x.y']"}, {rule: "false", fieldPath: .a, messageExpression: "'is %d'.format([self.a])"}, {rule: "false", reason: FieldValueRequired, message: plain, messageExpression: "string(self.m.z)"}]}
  value: {a: 1}
  errors:
  - 'spec.a: Forbidden: failed rule: false'
  - 'spec.a: Invalid value: "object": is 1'
  - 'spec.m[x.y]: Duplicate value: "object"'
  - 'spec: Required value: plain'
a missing field:
  schema: {type: object, properties: {a: {type: integer}}, x-kubernetes-validations: [{rule: "self.a > 1"}]}
  value: {}
  errors:
  - 'spec: Invalid value: "object": no such key: a evaluating rule: self.a > 1'
no overload:
  schema: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: "self > 1"}]}
  value: a
  errors:
  - 'spec: Invalid value: "": ''no such overload'': call arguments did not match a supported operator, function or macro signature for rule: self > 1'
rules wait for a valid object:
  schema: {type: integer, x-kubernetes-validations: [{rule: "self > 1"}]}
  value: a
  errors:
  - '<nil>: Invalid value: null: some validation rules were not checked because the object was invalid; correct the existing errors to complete validation'
  - 'spec: Invalid value: "string": spec in body must be of type integer: "string"'
escaped names:
  schema: {type: object, properties: {a-b.c: {type: integer}, namespace: {type: integer}}, x-kubernetes-validations: [{rule: "self.a__dash__b__dot__c == self.__namespace__ && self.namespace == 1"}]}
  value: {a-b.c: 1, namespace: 1}
  errors: []
typed strings:
  schema: {type: object, properties: {d: {type: string, format: duration}, t: {type: string, format: date-time}, b: {type: string, format: byte}, f: {type: number}}, x-kubernetes-validations: [{rule: "self.t + self.d == timestamp('2020-01-02T00:00:00Z') && self.b == b'a' && self.f / 2.0 < 1"}]}
  value: {d: 1d, t: "2020-01-01T00:00:00Z", b: YQ==, f: 1}
  errors: []
a transition rule:
  schema: {type: integer, x-kubernetes-validations: [{rule: "self >= oldSelf"}]}
  value: 1
  old: 2
  errors:
  - 'spec: Invalid value: "integer": failed rule: self >= oldSelf'
a transition rule on create:
  schema: {type: integer, x-kubernetes-validations: [{rule: "self != oldSelf"}]}
  value: 1
  errors: []
an optional old value:
  schema: {type: integer, x-kubernetes-validations: [{rule: "self > oldSelf.orValue(5)", optionalOldSelf: true}]}
  value: 3
  errors:
  - 'spec: Invalid value: "integer": failed rule: self > oldSelf.orValue(5)'
items are paired by key:
  schema: {type: array, maxItems: 9, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {type: object, required: [k], properties: {k: {type: string}, v: {type: integer, x-kubernetes-validations: [{rule: "self == oldSelf"}]}}}}
  value: [{k: b, v: 2}, {k: a, v: 3}]
  old: [{k: a, v: 1}, {k: b, v: 2}]
  errors:
  - 'spec[1].v: Invalid value: "integer": failed rule: self == oldSelf'
sets are equal in any order:
  schema: {type: array, x-kubernetes-list-type: set, items: {type: integer}, x-kubernetes-validations: [{rule: "self == oldSelf"}]}
  value: [2, 1]
  old: [1, 2]
  errors: []
no type:
  schema: {properties: {a: {type: array}, b: {type: array, items: {}}}}
  errors:
  - 'SCHEMA.properties[a].items: Required value: must be specified'
  - 'SCHEMA.properties[b].items.type: Required value: must not be empty for specified array items'
  - 'SCHEMA.type: Required value: must not be empty for specified object fields'
unsupported keywords:
  schema: {type: object, $ref: a, id: b, uniqueItems: true, patternProperties: {a: {}}}
  errors:
  - 'SCHEMA.$ref: Forbidden: $ref is not supported'
  - 'SCHEMA.id: Forbidden: id is not supported'
  - 'SCHEMA.patternProperties: Forbidden: patternProperties is not supported'
  - 'SCHEMA.uniqueItems: Forbidden: uniqueItems cannot be set to true since the runtime complexity becomes quadratic'
an unknown type:
  schema: {type: thing}
  errors:
  - 'SCHEMA.type: Unsupported value: "thing": supported values: "array", "boolean", "integer", "number", "object", "string"'
properties and additionalProperties:
  schema: {type: object, properties: {a: {type: integer}}, additionalProperties: {type: integer}}
  errors:
  - 'SCHEMA.additionalProperties: Forbidden: additionalProperties and properties are mutual exclusive'
types inside alternatives:
  schema: {type: object, anyOf: [{type: object, description: a, properties: {z: {default: 1}}}]}
  errors:
  - 'SCHEMA.anyOf[0].description: Forbidden: must be empty to be structural'
  - 'SCHEMA.anyOf[0].properties[z].default: Forbidden: must be undefined to be structural'
  - 'SCHEMA.anyOf[0].type: Forbidden: must be empty to be structural'
a bad pattern:
  schema: {type: string, pattern: "(a"}
  errors:
  - 'SCHEMA.pattern: Invalid value: "(a": must be a valid regular expression, but isn''t: error parsing regexp: missing closing ): `(a`'
a map list without keys:
  schema: {type: array, x-kubernetes-list-type: map, items: {type: integer}}
  errors:
  - 'SCHEMA.items.type: Invalid value: "integer": must be object if parent array''s x-kubernetes-list-type is map'
  - 'SCHEMA.x-kubernetes-list-map-keys: Required value: must not be empty if x-kubernetes-list-type is map'
an optional key:
  schema: {type: array, maxItems: 9, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {type: object, properties: {k: {type: object, nullable: true}}}}
  errors:
  - 'SCHEMA.items.properties[k].default: Required value: this property is in x-kubernetes-list-map-keys, so it must have a default or be a required property'
  - 'SCHEMA.items.properties[k].nullable: Forbidden: this property is in x-kubernetes-list-map-keys, so it cannot be nullable'
  - 'SCHEMA.items.properties[k].type: Invalid value: "object": must be a scalar type if parent array''s x-kubernetes-list-type is map'
a set of objects:
  schema: {type: array, x-kubernetes-list-type: set, items: {type: object}}
  errors:
  - 'SCHEMA.items.x-kubernetes-map-type: Invalid value: null: must be atomic as item of a list with x-kubernetes-list-type=set'
an empty embedded resource:
  schema: {x-kubernetes-embedded-resource: true}
  errors:
  - 'SCHEMA.properties: Required value: must not be empty if x-kubernetes-embedded-resource is true without x-kubernetes-preserve-unknown-fields'
  - 'SCHEMA.type: Required value: must be object if x-kubernetes-embedded-resource is true'
defaults that do not fit:
  schema: {type: object, default: {z: 1}, properties: {a: {type: integer, default: x}, b: {type: object, default: {c: 5}, properties: {c: {type: integer, maximum: 1}}}}}
  errors:
  - 'SCHEMA.default: Invalid value: {"z":1}: must not have unknown fields'
  - 'SCHEMA.properties[a].default: Invalid value: "string":  in body must be of type integer: "string"'
  - 'SCHEMA.properties[b].default.c: Invalid value: 5: c in body should be less than or equal to 1'
a default that breaks a rule:
  schema: {type: integer, default: 1, x-kubernetes-validations: [{rule: "self > 1"}]}
  errors:
  - 'SCHEMA.default: Invalid value: "integer": failed rule: self > 1'
an undefined field:
  schema: {type: object, x-kubernetes-validations: [{rule: "self.a > 1"}]}
  errors:
  - "SCHEMA.x-kubernetes-validations[0].rule: Invalid value: compilation failed: ERROR: <input>:1:5: undefined field 'a'\n | self.a > 1\n | ....^"
a rule of the wrong types:
  schema: {type: string, x-kubernetes-validations: [{rule: "self > 1"}]}
  errors:
  - "SCHEMA.x-kubernetes-validations[0].rule: Invalid value: compilation failed: ERROR: <input>:1:6: found no matching overload for '_>_' applied to '(string, int)'\n | self > 1\n | .....^"
a rule that is no test:
  schema: {type: string, x-kubernetes-validations: [{rule: "self"}]}
  errors:
  - 'SCHEMA.x-kubernetes-validations[0].rule: Invalid value: cel expression must evaluate to a bool'
a rule that gives dyn:
  schema: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: "self"}]}
  errors:
  - 'SCHEMA.x-kubernetes-validations[0].rule: Invalid value: cel expression must evaluate to a bool'
a message that is no string:
  schema: {type: integer, x-kubernetes-validations: [{rule: "true", messageExpression: self}]}
  errors:
  - 'SCHEMA.x-kubernetes-validations[0].messageExpression: Invalid value: messageExpression must evaluate to a string'
malformed rules:
  schema: {type: object, x-kubernetes-validations: [{rule: " "}, {rule: "true", reason: x, fieldPath: .z}, {rule: "true\n&& true"}]}
  errors:
  - 'SCHEMA.x-kubernetes-validations[0].rule: Required value: rule is not specified'
  - 'SCHEMA.x-kubernetes-validations[1].fieldPath: Invalid value: ".z": must be a valid path'
  - 'SCHEMA.x-kubernetes-validations[1].reason: Unsupported value: "x": supported values: "FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"'
  - 'SCHEMA.x-kubernetes-validations[2].message: Required value: message must be specified if rule contains line breaks'
a rule without a type:
  schema: {x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: "true"}]}
  errors:
  - 'SCHEMA.x-kubernetes-validations: Internal error: internal error: failed to construct type information for x-kubernetes-validations rules: unable to convert structural schema to CEL declarations'
oldSelf in a plain list:
  schema: {type: array, items: {type: integer, x-kubernetes-validations: [{rule: "self == oldSelf"}]}}
  errors:
  - 'SCHEMA.items.x-kubernetes-validations[0].rule: Invalid value: "self == oldSelf": oldSelf cannot be used on the uncorrelatable portion of the schema within SCHEMA'
optionalOldSelf without oldSelf:
  schema: {type: integer, x-kubernetes-validations: [{rule: "true", optionalOldSelf: true}]}
  errors:
  - 'SCHEMA.x-kubernetes-validations[0].optionalOldSelf: Invalid value: true: may not be set if oldSelf is not used in rule'
a costly rule:
  schema: {type: array, items: {type: string}, x-kubernetes-validations: [{rule: "self.all(a, a.contains(a))"}]}
  errors:
  - 'SCHEMA.x-kubernetes-validations[0].rule: Forbidden: contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema'
  - 'SCHEMA.x-kubernetes-validations[0].rule: Forbidden: estimated rule cost exceeds budget by factor of more than 100x (try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared)'
  - 'spec.validation.openAPIV3Schema: Forbidden: x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema exceeds budget by factor of more than 100x (try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared)'
a quadratic rule:
  schema: {type: array, maxItems: 2000, items: {type: integer}, x-kubernetes-validations: [{rule: "self.all(a, self.exists_one(b, a == b))"}]}
  errors:
  - 'SCHEMA.x-kubernetes-validations[0].rule: Forbidden: estimated rule cost exceeds budget by factor of 1.6x (try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared)'
a costly rule on items:
  schema: {type: array, maxItems: 100, items: {type: string, x-kubernetes-validations: [{rule: "self.matches('^[a-z]+$')"}]}}
  errors:
  - 'SCHEMA.items.x-kubernetes-validations[0].rule: Forbidden: estimated rule cost exceeds budget by factor of 6.3x (try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared)'
a costly rule on a map:
  schema: {type: object, additionalProperties: {type: string, maxLength: 100}, x-kubernetes-validations: [{rule: "self.all(k, self[k].lowerAscii().startsWith(k) || self[k] in ['a', 'b'])"}]}
  errors:
  - 'SCHEMA.x-kubernetes-validations[0].rule: Forbidden: estimated rule cost exceeds budget by factor of 2.4x (try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared)'
