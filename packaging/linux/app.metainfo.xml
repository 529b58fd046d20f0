<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>@APP_ID@</id>
  <name>ChainWhisper</name>
  <summary>Review and limit what AI agents trade</summary>
  <developer_name>The ChainWhisper Desktop contributors</developer_name>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>
      ChainWhisper Desktop lets an AI agent trade on the ChainWhisper escrows on COTI Mainnet without ever holding
      your key. It shows you what each trade will do, and signs only what you or your policy allow.
    </p>
    <p>It is an independent implementation, not affiliated with ChainWhisper or COTI.</p>
  </description>
  <launchable type="desktop-id">@APP_ID@.desktop</launchable>
  <provides>
    <binary>chainwhisper</binary>
    <binary>chainwhisper-app</binary>
    <binary>chainwhisper-mcp</binary>
    <binary>chainwhisper-coti-signer</binary>
  </provides>
  <content_rating type="oars-1.1">
    <content_attribute id="money-purchasing">intense</content_attribute>
    <content_attribute id="social-chat">intense</content_attribute>
  </content_rating>
  <releases>
    <release version="@VERSION@" date="@DATE@"/>
  </releases>
</component>
