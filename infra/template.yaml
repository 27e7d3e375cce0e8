# Intrinsic functions are written in their long form (`Fn::Sub`, not `!Sub`), so that the tests can read
# this file as plain YAML. They run the real binaries under these roles, queues and tables.
AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Usher, a front door for running a team's operations from chat

Parameters:
  # `usher secrets --parameters` prints these seven for a configuration.
  ModelSecret:
    Description: The name of the secret that holds the model's key
    Type: String
    Default: ""
    AllowedPattern: ^\w*$
  ClientSecrets:
    Description: The names of the clients' and the triggers' secrets
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^\w*$
  BackendSecrets:
    Description: The names of the backends' and agents' secrets
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^\w*$
  BackendFunctions:
    Description: The names of the functions, in this account and region, that are lambda backends
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^[\w:$-]*$
  BackendFunctionArns:
    Description: The ARNs of other functions that are lambda backends
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(arn:[\w-]+:lambda:[\w-]+:\d{12}:function:[\w:$-]+)?$
  Bedrock:
    Description: Whether the model is called on Bedrock, with the functions' roles
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  AlarmTrigger:
    Description: The name of the cloudwatch trigger that is told of this account's and region's alarms
    Type: String
    Default: ""
    AllowedPattern: ^[a-z0-9_-]*$

  AwsActions:
    Description: The AWS actions that commands may call, each by its whole name, such as ecs:UpdateService
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^([a-z0-9-]+:[A-Za-z0-9]+)?$
  AwsResources:
    Description: The ARNs on which those actions are allowed
    Type: CommaDelimitedList
    Default: "*"
    AllowedPattern: ^(\*|arn:\S+)$
  VpcSubnets:
    Description: Puts execute in these subnets, which must reach AWS's APIs and the chat platform
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(subnet-[0-9a-f]+)?$
  VpcSecurityGroups:
    Description: Execute's security groups in those subnets
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(sg-[0-9a-f]+)?$

  AlarmEmail:
    Description: Where alarms are sent. Without one, subscribe to the AlarmTopic output yourself
    Type: String
    Default: ""
  LogRetentionDays:
    Description: For the functions' own logs. The audit log's retention is set in the configuration
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
  ReplaySchedule:
    Description: When recorded requests are decided again, which spends model tokens
    Type: String
    Default: rate(1 day)
  ReplayState:
    Description: Whether that schedule runs
    Type: String
    Default: ENABLED
    AllowedValues: [ENABLED, DISABLED]
  SecretSeconds:
    Description: How long a function keeps a secret before it reads it again
    Type: Number
    Default: 60
    MinValue: 0
    MaxValue: 3600
  QueueConcurrency:
    Description: >-
      How many jobs route, verify and execute each work on at once. Ingest needs what they leave of the
      account's concurrency, and the default fits a new account's 10
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 1000
  LambdaStages:
    Description: Which queues Lambda works on. `usher serve --stack` must take the others
    Type: String
    Default: all
    AllowedValues: [all, all-but-execute, none]

Rules:
  SubnetsNeedASecurityGroup:
    RuleCondition: { Fn::Not: [{ Fn::Contains: [{ Ref: VpcSubnets }, ""] }] }
    Assertions:
      - Assert: { Fn::Not: [{ Fn::Contains: [{ Ref: VpcSecurityGroups }, ""] }] }
        AssertDescription: VpcSubnets needs VpcSecurityGroups

Conditions:
  HasAwsActions: { Fn::Not: [{ Fn::Equals: [{ Fn::Join: ["", { Ref: AwsActions }] }, ""] }] }
  InVpc: { Fn::Not: [{ Fn::Equals: [{ Fn::Join: ["", { Ref: VpcSubnets }] }, ""] }] }
  ExecutesOnLambda: { Fn::Equals: [{ Ref: LambdaStages }, all] }
  ExecutesElsewhere: { Fn::Not: [{ Fn::Equals: [{ Ref: LambdaStages }, all] }] }
  DecidesOnLambda: { Fn::Not: [{ Fn::Equals: [{ Ref: LambdaStages }, none] }] }
  UsesBedrock: { Fn::Equals: [{ Ref: Bedrock }, "true"] }
  HasAlarmTrigger: { Fn::Not: [{ Fn::Equals: [{ Ref: AlarmTrigger }, ""] }] }
  HasAlarmEmail: { Fn::Not: [{ Fn::Equals: [{ Ref: AlarmEmail }, ""] }] }
  HasFunctionArns: { Fn::Not: [{ Fn::Equals: [{ Fn::Join: ["", { Ref: BackendFunctionArns }] }, ""] }] }

Globals:
  Function:
    Runtime: provided.al2023
    Architectures: [x86_64]
    Handler: bootstrap
    MemorySize: 256
    Layers: [{ Ref: Configuration }]
    Environment:
      Variables:
        USHER_CONFIG: /opt/usher.toml
        USHER_STACK: { Ref: AWS::StackName }
        USHER_LOG_TABLE: { Ref: Log }
        USHER_STATE_TABLE: { Ref: State }
        USHER_SECRETS_PATH: { Fn::Sub: "/usher/${AWS::StackName}" }
        USHER_SECRETS_SECONDS: { Ref: SecretSeconds }

Resources:
  Configuration:
    Type: AWS::Serverless::LayerVersion
    Metadata: { BuildMethod: makefile, BuildArchitecture: x86_64, WorkingDirectory: .. }
    Properties:
      LayerName: { Fn::Sub: "${AWS::StackName}-configuration" }
      ContentUri: .
      CompatibleRuntimes: [provided.al2023]
      CompatibleArchitectures: [x86_64]

  # What the commands that take `--stack` read, so that they need no CloudFormation client.
  Deployment:
    Type: AWS::SSM::Parameter
    Properties:
      Name: { Fn::Sub: "/usher/${AWS::StackName}/deployment.json" }
      Type: String
      Value:
        Fn::Sub:
          - >-
            {"url": "${Url.FunctionUrl}", "subnets": "${Subnets}",
            "grants": {"ModelSecret": "${ModelSecret}", "Bedrock": "${Bedrock}",
            "ClientSecrets": "${Clients}", "BackendSecrets": "${Backends}",
            "BackendFunctions": "${Functions}", "BackendFunctionArns": "${Arns}", "AlarmTrigger": "${AlarmTrigger}"},
            "queues": {"route": "${RouteQueue}", "verify": "${VerifyQueue}", "execute": "${ExecuteQueue}", "dead": "${DeadQueue}"},
            "concurrency": ${QueueConcurrency}, "lambda_stages": "${LambdaStages}"}
          - Clients: { Fn::Join: [",", { Ref: ClientSecrets }] }
            Subnets: { Fn::Join: [",", { Ref: VpcSubnets }] }
            Backends: { Fn::Join: [",", { Ref: BackendSecrets }] }
            Functions: { Fn::Join: [",", { Ref: BackendFunctions }] }
            Arns: { Fn::Join: [",", { Ref: BackendFunctionArns }] }

  # ---- Tables

  Log:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: { Fn::Sub: "${AWS::StackName}-log" }
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: feed, AttributeType: S }
        - { AttributeName: moment, AttributeType: S }
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      GlobalSecondaryIndexes:
        - IndexName: timeline
          KeySchema: [{ AttributeName: feed, KeyType: HASH }, { AttributeName: moment, KeyType: RANGE }]
          Projection:
            ProjectionType: INCLUDE
            NonKeyAttributes: [person, approver, command, class, outcome]
      TimeToLiveSpecification: { AttributeName: expires, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }

  State:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: { Fn::Sub: "${AWS::StackName}-state" }
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      TimeToLiveSpecification: { AttributeName: expires, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }

  # ---- Queues. A function's timeout < its lease < its queue's visibility timeout.

  RouteQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 160
      RedrivePolicy: { deadLetterTargetArn: { Fn::GetAtt: [DeadQueue, Arn] }, maxReceiveCount: 5 }

  VerifyQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 90
      RedrivePolicy: { deadLetterTargetArn: { Fn::GetAtt: [DeadQueue, Arn] }, maxReceiveCount: 5 }

  ExecuteQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 140
      RedrivePolicy: { deadLetterTargetArn: { Fn::GetAtt: [DeadQueue, Arn] }, maxReceiveCount: 5 }

  # Execute reads this one too, and tells the person what is known.
  DeadQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 140
      MessageRetentionPeriod: 1209600

  Sweep:
    Type: AWS::Events::Rule
    Properties:
      Description: Looks for what is due, such as schedules and runs that have gone silent
      ScheduleExpression: rate(1 minute)
      Targets: [{ Id: execute, Arn: { Fn::GetAtt: [ExecuteQueue, Arn] }, Input: '{"v":1,"job":"sweep"}' }]

  AlarmChanges:
    Type: AWS::Events::Rule
    Condition: HasAlarmTrigger
    Properties:
      Description: Hands each change of a CloudWatch alarm's state to a trigger
      EventPattern: { source: [aws.cloudwatch], detail-type: [CloudWatch Alarm State Change] }
      Targets:
        - Id: execute
          Arn: { Fn::GetAtt: [ExecuteQueue, Arn] }
          InputTransformer:
            InputTemplate:
              Fn::Sub: '{"v":1,"job":{"trigger":{"trigger":"${AlarmTrigger}","event":<aws.events.event.json>}}}'

  SweepPermission:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{ Ref: ExecuteQueue }]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: events.amazonaws.com }
            Action: sqs:SendMessage
            Resource: { Fn::GetAtt: [ExecuteQueue, Arn] }
            Condition:
              ArnEquals:
                aws:SourceArn:
                  Fn::If:
                    - HasAlarmTrigger
                    - [{ Fn::GetAtt: [Sweep, Arn] }, { Fn::GetAtt: [AlarmChanges, Arn] }]
                    - Fn::GetAtt: [Sweep, Arn]

  # ---- What roles share

  # CloudFormation cannot put the stack's name before each name in a list. So a role allows its secrets'
  # names under any stack, and this policy, which every role has, denies all stacks but its own.
  OwnStackOnly:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Action: ssm:*
            NotResource:
              Fn::Sub: arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/usher/${AWS::StackName}/*

  ReadModelKey:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ssm:GetParameter
            Resource: { Fn::Sub: "arn:*:ssm:*:*:parameter/usher/*/${ModelSecret}" }

  AskBedrock:
    Type: AWS::IAM::Policy
    Condition: UsesBedrock
    Properties:
      PolicyName: bedrock
      Roles: [{ Ref: RouteRole }, { Ref: VerifyRole }, { Ref: ReplayRole }]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # An inference profile sends the call on to its model in any of several regions.
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource:
              - Fn::Sub: arn:${AWS::Partition}:bedrock:*::foundation-model/*
              - Fn::Sub: arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:inference-profile/*
              - Fn::Sub: arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:application-inference-profile/*

  # ---- Ingest

  Ingest:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, WorkingDirectory: .. }
    Properties:
      Description: Authenticates, normalises, enqueues and acknowledges
      CodeUri: .
      Timeout: 30
      Role: { Fn::GetAtt: [IngestRole, Arn] }
      LoggingConfig: { LogGroup: { Ref: IngestLogs } }
      Environment:
        Variables:
          USHER_ROUTE_QUEUE: { Ref: RouteQueue }
          USHER_EXECUTE_QUEUE: { Ref: ExecuteQueue }
      # Memory buys CPU, and a cold start counts against Slack's three seconds.
      MemorySize: 512

  IngestLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: { Fn::Sub: "/usher/${AWS::StackName}/ingest" }
      RetentionInDays: { Ref: LogRetentionDays }

  IngestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [{ Ref: OwnStackOnly }]
      Policies:
        - PolicyName: ingest
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: { Fn::GetAtt: [IngestLogs, Arn] }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [{ Fn::GetAtt: [RouteQueue, Arn] }, { Fn::GetAtt: [ExecuteQueue, Arn] }]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem]
                Resource: { Fn::GetAtt: [State, Arn] }
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: ["answer#*", "part#*", "run#*", "reports#*"] }
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: { Fn::GetAtt: [State, Arn] }
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: ["answer#*", "reports#*"] }
              - Effect: Allow
                Action: ssm:GetParameter
                Resource:
                  - arn:*:ssm:*:*:parameter/usher/*/SLACK_SIGNING_SECRET
                  - arn:*:ssm:*:*:parameter/usher/*/DISCORD_PUBLIC_KEY
              - Effect: Allow
                Action: ssm:GetParameter
                Resource:
                  Fn::Split:
                    - ","
                    - Fn::Sub:
                        - arn:*:ssm:*:*:parameter/usher/*/${Names}
                        - Names: { Fn::Join: [",arn:*:ssm:*:*:parameter/usher/*/", { Ref: ClientSecrets }] }

  # Open to all, because ingest checks each request's signature or token itself.
  Url:
    Type: AWS::Lambda::Url
    Properties:
      TargetFunctionArn: { Fn::GetAtt: [Ingest, Arn] }
      AuthType: NONE

  UrlPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: { Ref: Ingest }
      Principal: "*"
      Action: lambda:InvokeFunctionUrl
      FunctionUrlAuthType: NONE

  UrlInvokePermission:
    Type: AWS::Lambda::Permission
    # Lambda refuses two changes to one function's policy at once.
    DependsOn: UrlPermission
    Properties:
      FunctionName: { Ref: Ingest }
      Principal: "*"
      Action: lambda:InvokeFunction
      InvokedViaFunctionUrl: true

  # ---- Route

  Route:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, WorkingDirectory: .. }
    Properties:
      Description: Works out who is asking, and what they are asking for
      CodeUri: .
      Timeout: 140
      Role: { Fn::GetAtt: [RouteRole, Arn] }
      LoggingConfig: { LogGroup: { Ref: RouteLogs } }
      Environment:
        Variables:
          USHER_ROUTE_QUEUE: { Ref: RouteQueue }
          USHER_VERIFY_QUEUE: { Ref: VerifyQueue }
          USHER_EXECUTE_QUEUE: { Ref: ExecuteQueue }
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: { Fn::GetAtt: [RouteQueue, Arn] }
            Enabled: { Fn::If: [DecidesOnLambda, true, false] }
            ScalingConfig: { MaximumConcurrency: { Ref: QueueConcurrency } }
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  RouteLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: { Fn::Sub: "/usher/${AWS::StackName}/route" }
      RetentionInDays: { Ref: LogRetentionDays }

  RouteRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [{ Ref: OwnStackOnly }, { Ref: ReadModelKey }]
      Policies:
        - PolicyName: route
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: { Fn::GetAtt: [RouteLogs, Arn] }
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: { Fn::GetAtt: [RouteQueue, Arn] }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [{ Fn::GetAtt: [VerifyQueue, Arn] }, { Fn::GetAtt: [ExecuteQueue, Arn] }]
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: { Fn::GetAtt: [Log, Arn] }
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
                Resource: { Fn::GetAtt: [State, Arn] }
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: { Fn::GetAtt: [State, Arn] }
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: ["claim#*", "part#*", "turns#*", "rate#*"] }
              - Effect: Allow
                Action: ssm:GetParameter
                Resource:
                  - arn:*:ssm:*:*:parameter/usher/*/SLACK_BOT_TOKEN
                  - arn:*:ssm:*:*:parameter/usher/*/DISCORD_BOT_TOKEN
                  - arn:*:ssm:*:*:parameter/usher/*/TEAMS_CLIENT_SECRET

  # ---- Verify

  Verify:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, WorkingDirectory: .. }
    Properties:
      Description: Gives the verdict on a command whose values execute has checked
      CodeUri: .
      Timeout: 70
      Role: { Fn::GetAtt: [VerifyRole, Arn] }
      LoggingConfig: { LogGroup: { Ref: VerifyLogs } }
      Environment:
        Variables:
          USHER_ROUTE_QUEUE: { Ref: RouteQueue }
          USHER_VERIFY_QUEUE: { Ref: VerifyQueue }
          USHER_EXECUTE_QUEUE: { Ref: ExecuteQueue }
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: { Fn::GetAtt: [VerifyQueue, Arn] }
            Enabled: { Fn::If: [DecidesOnLambda, true, false] }
            ScalingConfig: { MaximumConcurrency: { Ref: QueueConcurrency } }
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  VerifyLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: { Fn::Sub: "/usher/${AWS::StackName}/verify" }
      RetentionInDays: { Ref: LogRetentionDays }

  VerifyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [{ Ref: OwnStackOnly }, { Ref: ReadModelKey }]
      Policies:
        - PolicyName: verify
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: { Fn::GetAtt: [VerifyLogs, Arn] }
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: { Fn::GetAtt: [VerifyQueue, Arn] }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [{ Fn::GetAtt: [RouteQueue, Arn] }, { Fn::GetAtt: [ExecuteQueue, Arn] }]
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: { Fn::GetAtt: [Log, Arn] }
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: { Fn::GetAtt: [State, Arn] }
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: ["claim#*", "part#*"] }

  # ---- Execute

  Execute:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, WorkingDirectory: .. }
    Properties:
      Description: Authorizes, offers, invokes, audits and replies
      CodeUri: .
      Timeout: 120
      # A backend's largest answer takes about twenty times its size while it is parsed and shown.
      MemorySize: 512
      Role: { Fn::GetAtt: [ExecuteRole, Arn] }
      LoggingConfig: { LogGroup: { Ref: ExecuteLogs } }
      VpcConfig:
        Fn::If:
          - InVpc
          - { SubnetIds: { Ref: VpcSubnets }, SecurityGroupIds: { Ref: VpcSecurityGroups } }
          - { Ref: AWS::NoValue }
      Environment:
        Variables:
          USHER_ROUTE_QUEUE: { Ref: RouteQueue }
          USHER_VERIFY_QUEUE: { Ref: VerifyQueue }
          USHER_EXECUTE_QUEUE: { Ref: ExecuteQueue }
          USHER_DEAD_QUEUE: { Ref: DeadQueue }
          USHER_DEAD_QUEUE_ARN: { Fn::GetAtt: [DeadQueue, Arn] }
          USHER_URL: { Fn::GetAtt: [Url, FunctionUrl] }
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: { Fn::GetAtt: [ExecuteQueue, Arn] }
            Enabled: { Fn::If: [ExecutesOnLambda, true, false] }
            ScalingConfig: { MaximumConcurrency: { Ref: QueueConcurrency } }
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
        DeadLetters:
          Type: SQS
          Properties:
            Queue: { Fn::GetAtt: [DeadQueue, Arn] }
            Enabled: { Fn::If: [ExecutesOnLambda, true, false] }
            ScalingConfig: { MaximumConcurrency: 2 }
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  ExecuteLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: { Fn::Sub: "/usher/${AWS::StackName}/execute" }
      RetentionInDays: { Ref: LogRetentionDays }

  ExecuteRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        Fn::If: [InVpc, [{ Ref: OwnStackOnly }, { Ref: JoinVpc }], [{ Ref: OwnStackOnly }]]
      Policies:
        - PolicyName: execute
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: { Fn::GetAtt: [ExecuteLogs, Arn] }
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: [{ Fn::GetAtt: [ExecuteQueue, Arn] }, { Fn::GetAtt: [DeadQueue, Arn] }]
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - Fn::GetAtt: [RouteQueue, Arn]
                  - Fn::GetAtt: [VerifyQueue, Arn]
                  - Fn::GetAtt: [ExecuteQueue, Arn]
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:Query]
                Resource: [{ Fn::GetAtt: [Log, Arn] }, { Fn::Sub: "${Log.Arn}/index/timeline" }]
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                Resource: { Fn::GetAtt: [State, Arn] }
              - Effect: Allow
                Action: ssm:GetParameter
                Resource:
                  - arn:*:ssm:*:*:parameter/usher/*/USHER_CLICK_KEYS
                  - arn:*:ssm:*:*:parameter/usher/*/SLACK_BOT_TOKEN
                  - arn:*:ssm:*:*:parameter/usher/*/DISCORD_BOT_TOKEN
                  - arn:*:ssm:*:*:parameter/usher/*/TEAMS_CLIENT_SECRET
              - Effect: Allow
                Action: ssm:GetParameter
                Resource:
                  Fn::Split:
                    - ","
                    - Fn::Sub:
                        - arn:*:ssm:*:*:parameter/usher/*/${Names}
                        - Names: { Fn::Join: [",arn:*:ssm:*:*:parameter/usher/*/", { Ref: BackendSecrets }] }
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource:
                  Fn::Split:
                    - ","
                    - Fn::Sub:
                        - arn:*:lambda:*:*:function:${Names}
                        - Names: { Fn::Join: [",arn:*:lambda:*:*:function:", { Ref: BackendFunctions }] }
                Condition:
                  StringEquals:
                    aws:ResourceAccount: { Ref: AWS::AccountId }
                    aws:RequestedRegion: { Ref: AWS::Region }

  # The role names this policy, so that it is attached before Lambda creates the function.
  JoinVpc:
    Type: AWS::IAM::ManagedPolicy
    Condition: InVpc
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:AssignPrivateIpAddresses
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
          # Only the function's own code has this key, so these stay Lambda's to use.
          - Effect: Deny
            Action:
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:AssignPrivateIpAddresses
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
            Condition: { "Null": { lambda:SourceFunctionArn: "false" } }

  CallAws:
    Type: AWS::IAM::Policy
    Condition: HasAwsActions
    Properties:
      PolicyName: commands
      Roles: [{ Ref: ExecuteRole }]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: { Ref: AwsActions }, Resource: { Ref: AwsResources } }
          # Whatever is named, the audit log can only be added to.
          - Effect: Deny
            Action:
              - dynamodb:Update*
              - dynamodb:Delete*
              - dynamodb:BatchWriteItem
              - dynamodb:PartiQL*
              - dynamodb:PutResourcePolicy
            Resource: { Fn::GetAtt: [Log, Arn] }

  InvokeElsewhere:
    Type: AWS::IAM::Policy
    Condition: HasFunctionArns
    Properties:
      PolicyName: backends
      Roles: [{ Ref: ExecuteRole }]
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: lambda:InvokeFunction, Resource: { Ref: BackendFunctionArns } }]

  # ---- For `usher serve --stack`

  ServePolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: ExecutesElsewhere
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [sqs:SendMessage, sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility]
            Resource:
              - Fn::GetAtt: [RouteQueue, Arn]
              - Fn::GetAtt: [VerifyQueue, Arn]
              - Fn::GetAtt: [ExecuteQueue, Arn]
              - Fn::GetAtt: [DeadQueue, Arn]
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:Query]
            Resource: [{ Fn::GetAtt: [Log, Arn] }, { Fn::Sub: "${Log.Arn}/index/timeline" }]
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:BatchGetItem
              - dynamodb:Query
              - dynamodb:PutItem
              - dynamodb:UpdateItem
              - dynamodb:DeleteItem
            Resource: { Fn::GetAtt: [State, Arn] }
          - Effect: Allow
            Action: ssm:GetParameter
            Resource:
              Fn::Sub: arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/usher/${AWS::StackName}/*

  # ---- Replay

  Replay:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, WorkingDirectory: .. }
    Properties:
      Description: Decides recorded requests again, and reports what changes
      CodeUri: .
      Timeout: 900
      Role: { Fn::GetAtt: [ReplayRole, Arn] }
      LoggingConfig: { LogGroup: { Ref: ReplayLogs } }
      # A second try would spend the tokens again.
      EventInvokeConfig: { MaximumRetryAttempts: 0 }
      Events:
        Timer:
          Type: Schedule
          Properties: { Schedule: { Ref: ReplaySchedule }, State: { Ref: ReplayState }, Input: "{}" }

  ReplayLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: { Fn::Sub: "/usher/${AWS::StackName}/replay" }
      RetentionInDays: { Ref: LogRetentionDays }

  ReplayRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [{ Ref: OwnStackOnly }, { Ref: ReadModelKey }]
      Policies:
        - PolicyName: replay
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: { Fn::GetAtt: [ReplayLogs, Arn] }
              - Effect: Allow
                Action: dynamodb:Query
                Resource: [{ Fn::GetAtt: [Log, Arn] }, { Fn::Sub: "${Log.Arn}/index/timeline" }]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: { Fn::GetAtt: [State, Arn] }
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: ["replay#*"] }

  # ---- Alarms and the dashboard

  Alarms:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: { TopicArn: { Ref: Alarms }, Protocol: email, Endpoint: { Ref: AlarmEmail } }

  IngestAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Ingest answers with errors, so messages are being turned away
      Namespace: AWS/Lambda
      MetricName: Url5xxCount
      Dimensions: [{ Name: FunctionName, Value: { Ref: Ingest } }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  ThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttles ingest; raise the account's concurrency
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: { Ref: Ingest } }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  DeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A job failed five times and was given up
      Namespace: AWS/SQS
      MetricName: NumberOfMessagesReceived
      Dimensions: [{ Name: QueueName, Value: { Fn::GetAtt: [DeadQueue, QueueName] } }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  ExecuteAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Execute is not getting through its queue, so nobody is being answered
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: { Fn::GetAtt: [ExecuteQueue, QueueName] } }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 300
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  UndeliveredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The chat platform refused a reply for good
      Namespace: Usher
      MetricName: Undelivered
      Dimensions: [{ Name: Stack, Value: { Ref: AWS::StackName } }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  UnknownOutcomeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A command began, and nobody knows how it ended
      Namespace: Usher
      MetricName: OutcomeUnknown
      Dimensions: [{ Name: Stack, Value: { Ref: AWS::StackName } }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  ModelAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The model's provider keeps failing
      Namespace: Usher
      MetricName: ModelErrors
      Dimensions: [{ Name: Stack, Value: { Ref: AWS::StackName } }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  RegressionAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Replay now decides a request against what its click said
      Namespace: Usher
      MetricName: ReplayRegressed
      Dimensions: [{ Name: Stack, Value: { Ref: AWS::StackName } }]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  ReplayAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Replay failed
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: { Ref: Replay } }]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: { Fn::Sub: "${AWS::StackName}-${AWS::Region}" }
      DashboardBody:
        Fn::Sub: |
          {"widgets": [
            {"type": "metric", "width": 8, "properties": {
              "title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
               ["Usher", "Requests", "Stack", "${AWS::StackName}"],
               ["Usher", "RebuffedClicks", "Stack", "${AWS::StackName}"],
               ["Usher", "Undelivered", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "properties": {
              "title": "Outcomes", "region": "${AWS::Region}", "metrics": [[{"id": "outcomes", "expression":
               "SEARCH('{Usher,Stack} Stack=\"${AWS::StackName}\" Outcome', 'Sum', 300)"}]]}},
            {"type": "metric", "width": 8, "properties": {
              "title": "Latency, 90th percentile", "region": "${AWS::Region}", "stat": "p90", "metrics": [
               ["Usher", "LatencyMs", "Stack", "${AWS::StackName}"],
               ["Usher", "ModelLatencyMs", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "properties": {
              "title": "The model", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
               ["Usher", "ModelCalls", "Stack", "${AWS::StackName}"],
               ["Usher", "Reasks", "Stack", "${AWS::StackName}"],
               ["Usher", "Floors", "Stack", "${AWS::StackName}"],
               ["Usher", "Vetoes", "Stack", "${AWS::StackName}"],
               ["Usher", "ModelErrors", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "properties": {
              "title": "Tokens", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
               ["Usher", "InputTokens", "Stack", "${AWS::StackName}"],
               ["Usher", "CachedTokens", "Stack", "${AWS::StackName}"],
               ["Usher", "OutputTokens", "Stack", "${AWS::StackName}"],
               ["Usher", "ReplayTokens", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "properties": {
              "title": "Replay", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
               ["Usher", "Replayed", "Stack", "${AWS::StackName}"],
               ["Usher", "ReplayChanged", "Stack", "${AWS::StackName}"],
               ["Usher", "ReplayRegressed", "Stack", "${AWS::StackName}"],
               ["Usher", "ReplayImproved", "Stack", "${AWS::StackName}"],
               ["Usher", "ReplayOutages", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "properties": {
              "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
               ["AWS/Lambda", "Errors", "FunctionName", "${Ingest}"],
               ["AWS/Lambda", "Errors", "FunctionName", "${Route}"],
               ["AWS/Lambda", "Errors", "FunctionName", "${Verify}"],
               ["AWS/Lambda", "Errors", "FunctionName", "${Execute}"],
               ["AWS/Lambda", "Errors", "FunctionName", "${Replay}"]]}},
            {"type": "metric", "width": 8, "properties": {
              "title": "Oldest job, seconds", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
               ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${RouteQueue.QueueName}"],
               ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${VerifyQueue.QueueName}"],
               ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${ExecuteQueue.QueueName}"],
               ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${DeadQueue.QueueName}"]]}}
          ]}

Outputs:
  Url:
    Description: For `usher init --slack-manifest`, and the base of the HTTP API
    Value: { Fn::GetAtt: [Url, FunctionUrl] }
  AlarmTopic:
    Description: Where the alarms go
    Value: { Ref: Alarms }
  ServePolicy:
    Description: For the role that `usher serve --stack` runs under
    Condition: ExecutesElsewhere
    Value: { Ref: ServePolicy }
