; The per-user installer. sign.sh defines VERSION, FILES (the signed programs) and OUTPUT.
; It names every file that it writes or removes, and none is in the state directory.

Target amd64-unicode
RequestExecutionLevel user
ManifestDPIAware true

!include LogicLib.nsh
!include MUI2.nsh
!include path.nsh

!define PRODUCT "ChainWhisper Desktop"
!define PUBLISHER "The ChainWhisper Desktop contributors"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\ChainWhisper"
!define SHORTCUT "$SMPROGRAMS\ChainWhisper.lnk"

Name "${PRODUCT}"
OutFile "${OUTPUT}"
; MCP clients store the programs' paths, so the folder is the same for every version.
InstallDir "$LOCALAPPDATA\Programs\ChainWhisper"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation
AllowSkipFiles off
!uninstfinalize 'bash authenticode.sh "%1"' = 0

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "${PRODUCT}"
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileDescription "${PRODUCT} setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright "${PUBLISHER}"

!define MUI_ICON "${FILES}/app.ico"
!define MUI_UNICON "${FILES}/app.ico"
!define MUI_FINISHPAGE_TEXT "${PRODUCT} is installed.$\r$\n$\r$\nIf an earlier version is running, quit it from its tray icon and open it again. Then restart your MCP clients."
!define MUI_FINISHPAGE_RUN "$INSTDIR\chainwhisper-app.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes the programs; your wallet and its state stay. Quit the app from its tray icon first, or it runs until you sign out."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro EachFile ACTION
  !insertmacro ${ACTION} chainwhisper.exe
  !insertmacro ${ACTION} chainwhisper-app.exe
  !insertmacro ${ACTION} chainwhisper-mcp.exe
  !insertmacro ${ACTION} chainwhisper-coti-signer.exe
  !insertmacro ${ACTION} LICENSE.txt
  !insertmacro ${ACTION} THIRD-PARTY-NOTICES.txt
  !insertmacro ${ACTION} CHANGELOG.md
!macroend

; A running program cannot be deleted, but it can be moved. That way setup never ends an app in the middle of a trade.
!macro Remove NAME
  Delete "$INSTDIR\${NAME}"
  ${If} ${FileExists} "$INSTDIR\${NAME}"
    GetTempFileName $0
    Delete $0
    Rename "$INSTDIR\${NAME}" $0
  ${EndIf}
  ${If} ${FileExists} "$INSTDIR\${NAME}"
    Abort "${NAME} is in use. Quit ChainWhisper and your MCP clients, then try again."
  ${EndIf}
!macroend

!macro Replace NAME
  !insertmacro Remove ${NAME}
  File "${FILES}/${NAME}"
!macroend

Section
  SetOutPath $INSTDIR
  !insertmacro EachFile Replace
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "${SHORTCUT}" "$INSTDIR\chainwhisper-app.exe"
  !insertmacro AddToPath

  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "${PRODUCT}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\chainwhisper-app.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" Publisher "${PUBLISHER}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
SectionEnd

Section Uninstall
  !insertmacro EachFile Remove
  !insertmacro RemoveFromPath
  Delete "${SHORTCUT}"
  ; The app's own "start at login" entry.
  DeleteRegValue HKCU "Software\Microsoft\Windows\CurrentVersion\Run" ChainWhisper
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
  Delete "$INSTDIR\uninstall.exe"
  RMDir $INSTDIR
SectionEnd
